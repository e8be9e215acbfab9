"""TensorFlow Lite files that the converter does not write, put together one operator at a time."""

import struct
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers

from .recording import CASES, Input, feeds_for, real, run_lite, store, weights, whole

_RELU, _RELU_N1_TO_1, _RELU6, _TANH = 1, 2, 3, 4


def _made(kind: str, **fields: Any) -> Any:
    table = getattr(schema, f"{kind}T")()
    assert fields.keys() <= vars(table).keys()
    vars(table).update(fields)
    return table


class File:
    """Every result of an operator is an output of the model. Operands are tensor numbers, arrays, or None."""

    def __init__(self) -> None:
        self.graph = _made("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.model = _made("Model", version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[_made("Buffer")])
        self.inputs: dict[str, Input] = {}

    def tensor(self, shape: Any = (), dtype: Any = np.float32, scale: Any = None, zero: int = 0, **fields: Any) -> int:
        if scale is not None:
            scales = np.array(scale, np.float32, ndmin=1)
            fields["quantization"] = _made("QuantizationParameters", scale=scales, zeroPoint=[zero] * len(scales))
        fields.setdefault("type", getattr(schema.TensorType, np.dtype(dtype).name.upper()))
        self.graph.tensors.append(_made("Tensor", name=f"t{len(self.graph.tensors)}", shape=list(shape), **fields))
        return len(self.graph.tensors) - 1

    def input(self, given: Input, **quantization: Any) -> int:
        self.graph.inputs.append(number := self.tensor(given.shape, given.dtype, **quantization))
        self.inputs[f"t{number}"] = given
        return number

    def constant(self, values: Any, shape: Any = None, **fields: Any) -> int:
        self.model.buffers.append(_made("Buffer", data=np.frombuffer(values.tobytes(), np.uint8)))
        return self.tensor(shape or values.shape, values.dtype, buffer=len(self.model.buffers) - 1, **fields)

    def state(self, *shape: int) -> int:
        return self.tensor(shape, isVariable=True)

    def add(self, name: str, operands: list[Any], options: Any = None, results: list[int] | None = None) -> int:
        numbers = [-1 if x is None else x if isinstance(x, int) else self.constant(x) for x in operands]
        results = results or [self.tensor()]
        operator = _made("Operator", opcodeIndex=len(self.model.operatorCodes), inputs=numbers, outputs=results)
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        if isinstance(options, bytes):
            operator.customOptions = np.frombuffer(options, np.uint8)
        elif options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        custom = name if isinstance(options, bytes) else None
        codes = _made("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127), customCode=custom)
        codes.version = {"FULLY_CONNECTED": 6, "STRIDED_SLICE": 8}.get(name, 1)
        self.model.operatorCodes.append(codes)
        self.graph.operators.append(operator)
        self.graph.outputs += results
        return results[0]


def _record(fill: Callable[[File], object], form: str, folder: Path) -> None:
    fill(file := File())
    builder = flatbuffers.Builder()
    builder.Finish(file.model.Pack(builder), b"TFL3")
    folder.mkdir(parents=True)
    (path := folder / "model.tflite").write_bytes(builder.Output())
    run = partial(run_lite, path, resolver=OpResolverType.AUTO) if form == "xnnpack" else partial(run_lite, path)
    store(folder, feeds_for(folder, file.inputs), run)


def built(form: str = "lite") -> Callable[[Any], Any]:
    def register(fill: Any) -> Any:
        CASES[f"{fill.__name__}-{form}"] = partial(_record, fill, form)
        return fill

    return register


def _ints(*numbers: int) -> Any:
    return np.array(numbers, np.int32)


@built()
def spellings(file: File) -> None:
    x = file.input(real(2, 3, 4, 2, low=-4, high=4))
    window = {"filterHeight": 2, "filterWidth": 3, "strideH": 2, "strideW": 1}
    file.add("L2_POOL_2D", [x], _made("Pool2DOptions", **window))
    file.add("ADD", [x, weights(2)], _made("AddOptions", fusedActivationFunction=_RELU_N1_TO_1))
    file.add(
        "FULLY_CONNECTED", [x, weights(5, 8), None], _made("FullyConnectedOptions", fusedActivationFunction=_RELU6)
    )
    file.add(
        "SOFTMAX",
        [file.add("RESHAPE", [x], _made("ReshapeOptions", newShape=[-1, 6]))],
        _made("SoftmaxOptions", beta=0.3),
    )
    file.add(
        "STRIDED_SLICE",
        [x, _ints(1, 0, 1, 0), _ints(1, 2, 2, 2), _ints(1, 1, 1, 1)],
        _made("StridedSliceOptions", offset=True),
    )
    file.add("DYNAMIC_UPDATE_SLICE", [x, weights(1, 2, 2, 2), file.input(whole(4, low=-1, high=4))])
    file.add("FAKE_QUANT", [x], _made("FakeQuantOptions", min=-1.1, max=2.3, numBits=6))
    file.add("RANK", [x], results=[file.tensor(dtype=np.int32)])
    file.add("RELU_0_TO_1", [x])
    file.add("PRELU", [x, weights(1, 4, 2)])
    file.add("ZEROS_LIKE", [x])
    file.add("SQUEEZE", [file.add("EXPAND_DIMS", [x, _ints(1)])], _made("SqueezeOptions"))
    dilated = _made("Conv2DOptions", strideH=2, strideW=3, dilationHFactor=2, dilationWFactor=2)
    file.add("CONV_2D", [x, weights(3, 2, 2, 2), weights(3)], dilated)


@built("int8")
def unsigned(file: File) -> None:
    x = file.input(whole(1, 5, 4, 2, high=256, dtype=np.uint8), scale=0.02, zero=120)
    kernel = file.constant((weights(3, 2, 2, 2) * 200 + 130).astype(np.uint8), scale=0.01, zero=130)
    bias = file.constant(_ints(900, -4000, 50), scale=0.0002)
    options = _made("Conv2DOptions", strideH=1, strideW=1, fusedActivationFunction=_RELU)
    y = file.add("CONV_2D", [x, kernel, bias], options, [file.tensor((), np.uint8, 0.05, 30)])
    file.add("RESHAPE", [y, _ints(4, -1)], results=[file.tensor((), np.uint8, 0.05, 30)])
    file.add("QUANTIZE", [y], results=[file.tensor((), np.int8, 0.1, -100)])
    file.add("CAST", [y])


@built("dynamic")
def small_integers(file: File) -> None:
    ids, x = file.input(whole(4, high=6)), file.input(real(2, 8))
    file.add(
        "EMBEDDING_LOOKUP", [ids, file.constant((weights(6, 4) * 250).astype(np.int8), scale=np.arange(1, 7) / 99)]
    )
    nibbles = (weights(4, 8) * 15).astype(np.int8).view(np.uint8).ravel() & 15
    packed = file.constant(
        nibbles[::2] | nibbles[1::2] << 4, (4, 8), type=schema.TensorType.INT4, scale=[0.1, 0.2, 0.1, 0.3]
    )
    file.add("FULLY_CONNECTED", [x, packed, weights(4)], _made("FullyConnectedOptions"))
    disguised = file.constant((weights(3, 8) * 250).astype(np.int8).view(np.uint8), scale=0.01)
    file.add("FULLY_CONNECTED", [x, disguised, weights(3)], _made("FullyConnectedOptions"))


def _lstm_weights(cells: int, width: int, *, coupled: bool = False, peepholes: bool = False) -> list[Any]:
    """`width` is that of the output, which is projected if it is not the number of cells."""
    gates = [list(weights(4, cells, 3) * 3), list(weights(4, cells, width)), list(weights(4, cells) + 1)]
    peeps = list(weights(3, cells)) if peepholes else [None] * 3
    for each in [*gates, peeps] if coupled else []:
        each[0] = None
    projection = [None, None] if width == cells else [weights(width, cells) * 3, weights(width)]
    return [*gates[0], *gates[1], *peeps, *gates[2], *projection]


@built()
def recurrent_operators(file: File) -> None:
    x = file.input(real(2, 6, 3))

    def lstm(width: int = 4, norms: bool = False, options: Any = None, **kinds: bool) -> None:
        batch = 6 if (options or {}).get("timeMajor") else 2
        operands = [x, *_lstm_weights(4, width, **kinds), file.state(batch, width), file.state(batch, 4)]
        made = _made("UnidirectionalSequenceLSTMOptions", **{"fusedActivationFunction": _TANH} | (options or {}))
        file.add("UNIDIRECTIONAL_SEQUENCE_LSTM", operands + (list(weights(4, 4) + 1) if norms else [None] * 4), made)

    lstm(options={"cellClip": 10.0})
    lstm(options={"cellClip": 0.5})
    lstm(options={"timeMajor": True, "fusedActivationFunction": _RELU}, peepholes=True)
    lstm(2, options={"projClip": 0.4}, coupled=True, peepholes=True)
    lstm(norms=True)
    simple = _made("SequenceRNNOptions", fusedActivationFunction=_TANH)
    file.add("UNIDIRECTIONAL_SEQUENCE_RNN", [x, weights(4, 3), weights(4, 4), weights(4), file.state(2, 4)], simple)
    ways = [*_lstm_weights(4, 4), *_lstm_weights(4, 4, peepholes=True), *(file.state(2, 4) for _ in range(4))]
    both = _made("BidirectionalSequenceLSTMOptions", fusedActivationFunction=_TANH, mergeOutputs=True, timeMajor=False)
    file.add("BIDIRECTIONAL_SEQUENCE_LSTM", [x, *ways, *[None] * 9], both)


@built()
def detection(file: File) -> None:
    boxes, scores = file.input(real(1, 30, 4)), file.input(real(1, 30, 3, low=0, high=1, step=2**-20))
    options = {f"{axis}_scale": scale for axis, scale in zip("yxhw", (9.0, 7.0, 4.0, 6.0), strict=True)}
    options |= {"num_classes": 2, "nms_score_threshold": 0.3, "nms_iou_threshold": 0.6, "max_classes_per_detection": 1}
    for regular, most in ((False, 5), (True, 7)):
        packed = flexbuffers.Dumps(
            options | {"max_detections": most, "use_regular_nms": regular, "detections_per_class": 3}
        )
        results = [file.tensor() for _ in range(4)]
        file.add("TFLite_Detection_PostProcess", [boxes, scores, weights(30, 4) / 2 + 0.5], bytes(packed), results)


@built("xnnpack")
def mediapipe(file: File) -> None:
    x = file.input(real(1, 3, 5, 2))
    for padding, kernel, size in ((1, (2, 2), (6, 10)), (1, (4, 3), (6, 10)), (2, (3, 2), (7, 10))):
        operands, result = [x, weights(3, *kernel, 2), weights(3)], file.tensor((1, *size, 3))
        file.add("Convolution2DTransposeBias", operands, struct.pack("<3i", padding, 2, 2), [result])
