"""What release 0.1.0 offered, written out here so that nothing can go unnoticed. These lists only ever grow."""

import importlib

import pytest

import mo
from mo.cli.arguments import parse
from mo.pipeline.extensions import ENTRY_POINT_GROUP
from mo.testing import parse as parse_model

NAMES = {
    "mo": """
    Builder Conversion Error Graph ModelError Node Op Status UsageError Value Verdict VerificationError
    convert_model fold_constants infer_shapes load load_extensions ops optimize save to_proto verify
    """,
    "mo.extend": """
    Axes Builder Dim Info ModelError Node Op Rank Rewrite Stage Value broadcast_shapes checked_axis dtypes maximum
    minimum require_at_least require_equal rule surely_at_least surely_equal unknown_size
    """,
    "mo.testing": """
    assert_infers assert_keeps assert_rewrites assert_same parse run
    """,
    "mo.paddle": """
    DType Scalar Scope Vector read_paddle translates
    """,
    "mo.ops": """
    Abs Acos Acosh Add AffineGrid And ArgMax ArgMin Asin Asinh Atan Atanh Attention AveragePool BatchNormalization
    Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor BlackmanWindow Cast CastLike Ceil Celu
    CenterCropPad Clip Col2Im Compress Concat ConcatFromSequence Constant ConstantOfShape Conv ConvInteger
    ConvTranspose Cos Cosh Crop CumSum DFT DeformConv DepthToSpace DequantizeLinear DequantizePacked Det Div Dropout
    DynamicQuantizeLinear Einsum Elu Equal Erf Exp Expand Expm1 EyeLike Flatten Floor GRU Gather GatherElements
    GatherND Gelu Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample
    GroupNormalization HammingWindow HannWindow HardSigmoid HardSwish Hardmax Identity If ImageDecoder
    InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log Log1p LogSoftmax
    Loop LpNormalization LpPool MatMul MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Mean MeanVarianceNormalization
    MelWeightMatrix Min Mish Mod Mul Multinomial Neg NonMaxSuppression NonZero Not OneHot Optional
    OptionalGetElement OptionalHasElement Or PRelu Pad Pow QLinearConv QLinearMatMul QuantizeLinear RMSNormalization
    RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range Reciprocal ReduceL1 ReduceL2
    ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Relu Reshape
    Resize RoiAlign RotaryEmbedding Round STFT Scan ScatterElements ScatterND Selu SequenceAt SequenceConstruct
    SequenceEmpty SequenceErase SequenceInsert SequenceLength SequenceMap Shape Shrink Sigmoid Sign
    SimplifiedLayerNormalization Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split SplitToSequence
    Sqrt Squeeze StridedSlice Sub Sum SwiGLU Swish Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu Unbind Unique
    Unsqueeze Where Xor
    """,
}
RULES_AND_FAMILIES = """
    adjacent_constants affine_into_producer affine_into_readers affine_maps_as_one_node affine_parts_into_producer
    arithmetic attention_absorbs_cache attention_absorbs_scale attention_groups_queries attention_splits_heads
    bare_layer_normalization bias_and_residual_as_sum casts common_subexpression compile_formulas concat_of_list
    concat_of_reshapes concats constant_expand_target constant_reshape_target constant_slice_bounds control_flow
    decided_comparison decided_if decided_where empty_concat_inputs empty_pad expand_after_elementwise
    expand_before_broadcast failing_body flat_gather_to_elements flattened_transpose_into_weights fold fold_constant
    full_slice fuse_attention fuse_block_shuffle fuse_gelu fuse_hard_sigmoid fuse_hard_swish fuse_leaky_choice
    fuse_leaky_maximum fuse_leaky_sum fuse_log_softmax fuse_mish fuse_normalization fuse_partial_rotary
    fuse_rotary_pairs fuse_rotary_sum fuse_softmax fuse_strided_slices fuse_swish fusions gather_nd_to_elements
    gather_of_coordinates gather_of_positions gather_only_element gather_range gathers identity identity_cast
    identity_expand identity_reshape identity_transpose inference_dropout inline_function inline_to_lower
    insert_into_list item_of_list item_of_split known_cast_like layout leading_ones_before_broadcast linear
    log_of_softmax loops lower_own lower_unavailable lowering merge_additions merge_affine_maps merge_casts
    merge_clips merge_consecutive_products merge_equal_weights merge_expands merge_multiplications merge_pads
    merge_quantized_siblings merge_reshapes merge_siblings merge_slices merge_transposes moved_fill narrow_indices
    needless_nan_guard negated_comparison negated_condition negated_operand nested_concats nested_splits
    nested_where neutral_operand no_ops normalization_absorbs_affine normalization_absorbs_casts
    normalization_as_bias pad_into_windows pads permute_regions piece_of_concat reduce_single_element reductions
    rejoin_pieces reordered_pieces reordering_into_weights repeated_function reshape_into_keepdims
    reshapes_around_elementwise reshapes_of_split rows_as_matrices scale_into_gemm scale_past_shift scatters
    sequences shape_arithmetic shapes shifted_range shorten_rearrangement sibling_gathers sibling_slices
    single_operand sizes_before_transpose slice_assignment slice_undoes_pad slices split_later split_with_one_part
    splits squeezed_slice squeezed_split stacked_appends sum_into_gemm tile_as_broadcast times_reciprocal
    transpose_as_reshape transpose_into_gemm transpose_of_gemm transposes unflatten_gemm unsqueezed_gather zero_bias
    zero_initial_state
    """
CONVERT_FLAGS = """
    --atol --avoid --batch --compress-to-fp16 --custom-ops-library --debug --expect --extensions --external-data
    --fold-limit --freeze-defaults --input --input-model --input-shape --json --layout --mean-values --model-name
    --no-verify --opset --output --output-dir --profile --report --reverse-input-channels --rtol --scale
    --scale-values --skip --source-layout --strict --target-layout --verbose --verify-with
    """


@pytest.mark.parametrize("module", NAMES)
def test_names(module):
    public = importlib.import_module(module)
    assert [name for name in NAMES[module].split() if not hasattr(public, name)] == []


def test_skip_takes_every_name():
    result = mo.optimize(parse_model("(float[N] x) => (y) { t = Neg(x) y = Neg(t) }"), skip=RULES_AND_FAMILIES.split())
    assert [node.op_type for node in result.graph.node] == ["Neg", "Neg"]


def test_flags(capsys):
    with pytest.raises(SystemExit):
        parse(["convert", "--help"])
    assert set(CONVERT_FLAGS.split()) <= set(capsys.readouterr().out.replace(",", " ").split())


def test_the_group_of_entry_points():
    assert ENTRY_POINT_GROUP == "mo.extensions"
