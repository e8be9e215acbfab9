"""Layers, their ports, and the version in which each type of layer is written."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from mo.ir import Info, Tensor

Sizes: TypeAlias = "tuple[int, ...] | None"  # -1 for an open size; None if even the rank is

_BY_OPSET = {
    1: """Abs Acos Add Asin Atan Ceiling Clamp Concat Const Convert Convolution ConvolutionBackpropData Cos Cosh
        DepthToSpace Divide Elu Equal Erf Exp FakeQuantize Floor FloorMod Greater GreaterEqual GroupConvolution
        GroupConvolutionBackpropData Less LessEqual Log LogicalAnd LogicalNot LogicalOr LogicalXor LRN MatMul Maximum
        Minimum Mod Multiply Negative NotEqual OneHot Parameter Power PReLU ReduceLogicalAnd ReduceLogicalOr ReduceMax
        ReduceMean ReduceMin ReduceProd ReduceSum ReLU Reshape Result ReverseSequence Select Selu Sigmoid Sign Sin Sinh
        SpaceToDepth Split Sqrt Squeeze Subtract Tan Tanh TensorIterator Tile Transpose Unsqueeze VariadicSplit""",
    3: "Broadcast CumSum NonZero ShapeOf ShuffleChannels",
    4: "Acosh Asinh Atanh HSwish Mish Range ReduceL1 ReduceL2 ScatterNDUpdate SoftPlus Swish",
    5: "BatchNormInference GRUSequence HSigmoid LogSoftmax Loop LSTMSequence RNNSequence Round",
    6: "GatherElements MVN",
    7: "DFT Einsum Gelu IDFT",
    8: "DeformableConvolution Gather GatherND If RandomUniform Slice SoftMax",
    9: "GridSample IRDFT NonMaxSuppression RDFT ROIAlign SoftSign",
    10: "IsInf IsNaN Unique",
    11: "Interpolate TopK",
    12: "GroupNormalization Pad ScatterElementsUpdate",
    13: "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor ScaledDotProductAttention",
    14: "AvgPool MaxPool",
    15: "BitwiseLeftShift BitwiseRightShift Col2Im",
    16: "Identity",
}
OPSETS = {kind: opset for opset, kinds in _BY_OPSET.items() for kind in kinds.split()}


class Type(NamedTuple):
    """What a port carries. OpenVINO infers this again, but viewers show it."""

    dtype: int
    shape: Sizes

    @staticmethod
    def of(info: Info) -> Type:
        if info.shape is None:
            return Type(info.dtype, None)
        return Type(info.dtype, tuple(size if isinstance(size, int) else -1 for size in info.shape))


@dataclass(eq=False, slots=True)
class Port:
    """One output of a layer."""

    layer: Layer
    index: int
    dtype: int
    shape: Sizes

    def made_by(self, kind: str) -> Layer | None:
        return self.layer if self.layer.kind == kind else None

    @property
    def type(self) -> Type:
        return Type(self.dtype, self.shape)


@dataclass(eq=False, slots=True)
class Layer:
    """It belongs to no body: each body holds the layers that its results depend on."""

    kind: str
    opset: int
    inputs: tuple[Port, ...]
    attrs: dict[str, Any]
    name: str = ""
    outputs: list[Port] = field(default_factory=list)
    tensor: Tensor | None = None  # a Const's elements; its port may give them another shape
    is_constant: bool = False  # it depends on Const layers alone
    bodies: dict[str, Body] = field(default_factory=dict)  # by the prefix of their tags: "then_", "else_" or ""


@dataclass
class Body:
    """A net, or a body within one. The rest joins a body to its layer; numbers are positions in the two lists."""

    parameters: list[Port]
    results: list[Port]
    input_map: list[dict[str, int | str]] = field(default_factory=list)  # for each parameter
    output_map: list[tuple[int, dict[str, int | str]]] = field(default_factory=list)  # with a result's number
    back_edges: list[tuple[int, int]] | None = None  # from a result to a parameter
