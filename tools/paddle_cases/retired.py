"""Cases for operators that older models hold, and that Paddle 2.6 runs but has no function for."""

from functools import partial
from typing import Any

from .recording import PIR, Input, append_legacy, case, floats, ints

IMAGE, CHANNELS = floats(-1, 4, -5, -6), floats(4)


def retired(kind: str, slots: str, *inputs: Input, outputs: str = "Out", **attributes: Any) -> None:
    def build(*tensors: Any) -> Any:
        operands = dict(zip(slots.split(), tensors, strict=True))
        return append_legacy(kind, operands, dict.fromkeys(outputs.split(), "float32"), attributes)[0]

    case(f"retired_{kind}", build, *inputs, when=not PIR)


resize = partial(retired, data_layout="NCHW", out_h=-1, out_w=-1)
resize("nearest_interp", "X", IMAGE, interp_method="nearest", scale=2.0, align_corners=False)
resize("bilinear_interp", "X", IMAGE, interp_method="bilinear", scale=1.37, align_corners=False, align_mode=0)
retired("elementwise_add", "X Y", IMAGE, CHANNELS, axis=1)
retired("affine_channel", "X Scale Bias", IMAGE, CHANNELS, CHANNELS, data_layout="NCHW")
retired("mul", "X Y", floats(-2, 3, 2, 2), floats(4, 5), x_num_col_dims=2, y_num_col_dims=1)
retired("matmul", "X Y", floats(-2, 3), floats(4, 3), transpose_X=False, transpose_Y=True, alpha=0.5)
retired("flatten2", "X", IMAGE, outputs="Out XShape", axis=2)
retired("expand", "X", floats(-2, 3), expand_times=[2, 3])
retired("lookup_table", "Ids W", ints(-3, 1, high=4), floats(4, 2), padding_idx=2)
retired("norm", "X", IMAGE, outputs="Out Norm", axis=1, epsilon=1e-3)
retired("shuffle_channel", "X", IMAGE, group=2)
retired("fill_zeros_like", "X", IMAGE)
retired("reverse", "X", IMAGE, axis=[1, 3])
