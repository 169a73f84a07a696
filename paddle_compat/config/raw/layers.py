"""`Layer`, its other spellings such as `FCLayer`, and `Parameter`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from paddle_compat.config.builder import current
from paddle_compat.config.calls import checked_keywords
from paddle_compat.config.drafts import BUILDERS, COMMON, STAND_IN, Draft, Link, PendingLink, build
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.parameters import ParameterRequest, parameter_config
from paddle_compat.config.raw.inputs import Bias, Input, given, parameter_options
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list, positive, text

# These chose a library, and are the same computation here on every device.
_SAME_TYPES = {
    **dict.fromkeys(("conv", "cudnn_conv", "mkldnn_conv"), "exconv"),
    **dict.fromkeys(("convt", "cudnn_convt"), "exconvt"),
    **{f"mkldnn_{plain}": plain for plain in ("fc", "pool", "addto", "concat")},
}
# The keywords that name further inputs.
_LAYER_KEYWORDS = ("starts", "ends", "selected_indices")

# Each entry: a spelling, its type, and the arguments that it takes by position after the name.
_SPELLINGS = """
    AddToLayer addto inputs; AgentLayer agent size; AverageLayer average inputs
    BatchNormLayer batch_norm inputs; BilinearInterpLayer bilinear_interp inputs
    BlockExpandLayer blockexpand inputs; ClipLayer clip inputs min max
    ConcatenateLayer concat inputs; ConcatenateLayer2 concat2 inputs
    Conv3DLayer deconv3d inputs; ConvexCombinationLayer convex_comb size inputs
    ConvLayer exconv inputs; ConvShiftLayer conv_shift inputs; ConvTransLayer exconvt inputs
    CosSimLayer cos inputs; CosSimVecMatLayer cos_vm size inputs
    CRFDecodingLayer crf_decoding size inputs; CRFLayer crf size inputs
    CropLayer crop inputs axis offset shape
    CrossEntropyOverBeamLayer cross_entropy_over_beam inputs; CTCLayer ctc size inputs
    DataLayer data size depth height width; DataNormLayer data_norm inputs
    DetectionOutputLayer detection_output inputs size; DotProdLayer dot_prod inputs
    EosIdLayer eos_id inputs eos_id; ExpandLayer expand inputs
    FactorizationMachineLayer factorization_machine inputs factor_size
    FCLayer fc size inputs bias; FeatMapExpandLayer featmap_expand inputs num_filters
    GatedRecurrentLayer gated_recurrent inputs; GatherAgentLayer gather_agent size
    GetOutputLayer get_output size inputs; GruStepLayer gru_step size inputs
    HierarchicalSigmoidLayer hsigmoid num_classes inputs
    HuberRegressionLoss huber_regression inputs; InterpolationLayer interpolation inputs
    KmaxSeqScoreLayer kmax_seq_score inputs beam_size; L2DistanceLayer l2_distance inputs
    LambdaCost lambda_cost inputs; LstmLayer lstmemory inputs; LstmStepLayer lstm_step size inputs
    MaxIdLayer maxid inputs; MaxLayer max inputs; MaxOutLayer maxout inputs
    MDLstmLayer mdlstmemory inputs; MixedLayer mixed inputs size bias
    MKLDNNAddtoLayer addto inputs; MKLDNNConcatLayer concat inputs
    MKLDNNFcLayer fc size inputs; MKLDNNPoolLayer pool inputs
    MultiBoxLossLayer multibox_loss inputs
    MultiClassCrossEntropySelfNormCostLayer multi_class_cross_entropy_with_selfnorm inputs
    MultiplexLayer multiplex inputs size; NCELayer nce num_classes inputs; NormLayer norm inputs
    OuterProdLayer out_prod inputs; PadLayer pad inputs; ParameterReluLayer prelu inputs
    Pool3DLayer pool3d inputs; PoolLayer pool inputs; PowerLayer power inputs
    PrintLayer print inputs; PriorBoxLayer priorbox inputs size; RecurrentLayer recurrent inputs
    ResizeLayer resize size inputs; ROIPoolLayer roi_pool inputs
    RotateLayer rotate inputs height width; RowConvLayer row_conv inputs context_length
    RowL2NormLayer row_l2_norm inputs; SamplingIdLayer sampling_id inputs
    ScaleShiftLayer scale_shift inputs; ScaleSubRegionLayer scale_sub_region inputs value
    ScalingLayer scaling inputs; ScatterAgentLayer scatter_agent size
    SelectiveFCLayer selective_fc size inputs; SeqSliceLayer seq_slice inputs starts ends
    SequenceConcatLayer seqconcat inputs; SequenceFirstInstanceLayer seqfirstins inputs
    SequenceLastInstanceLayer seqlastins inputs; SequenceReshapeLayer seqreshape size inputs
    SlopeInterceptLayer slope_intercept inputs; SpatialPyramidPoolLayer spp inputs
    SubNestedSequenceLayer sub_nested_seq inputs selected_indices; SubSequenceLayer subseq inputs
    SumToOneNormLayer sum_to_one_norm inputs; SwitchOrderLayer switch_order inputs reshape
    TensorLayer tensor size inputs; TransLayer trans inputs; WarpCTCLayer warp_ctc size inputs
"""


@register("low-level call")
def Layer(name: str, type: str, inputs: Any = None, **keywords: Any) -> Draft:
    """Add a layer. `inputs` are names, `Input`s, projections or operators.

    The result's `config` is the layer's message, and changes to it count.
    """
    name, layer_type = text(name, "a layer's name"), _SAME_TYPES.get(type, type)
    if layer_type not in BUILDERS or layer_type == STAND_IN:
        raise ValueError(f"{name!r} has the type {type!r}, which PaddlePaddle 0.11 does not have")
    listed = [] if inputs is None else as_list(inputs)
    pending = [Input(each) if isinstance(each, str) else each for each in listed]
    links = [_link(name, each) for each in pending]
    for each in pending:
        keywords.update(getattr(each, "window", {}))
    for key in given(keywords).keys() & _LAYER_KEYWORDS:
        [other] = as_list(keywords[key])
        keywords[key] = _link(name, Input(other) if isinstance(other, str) else other).layer
    if isinstance(keywords.get("bias"), Bias):
        keywords["bias"] = keywords["bias"].options_for(name)
    if not isinstance(keywords.get("bias", True), bool | dict | None):
        raise TypeError(f"{name!r}: bias must be True, False or a Bias, not {keywords['bias']!r}")

    common = {key: keywords.pop(key, None) for key in COMMON}
    common["size"] = common["size"] or None
    keywords = checked_keywords(BUILDERS[layer_type], f"the {type} layer {name!r}", keywords)
    return build(name, layer_type, links, **common, **keywords)


def _link(owner: str, given: object) -> Link:
    if isinstance(given, PendingLink):
        return given.link()
    if isinstance(given, Link):  # a helper's projection
        return given
    hint = "; give its `name`" if isinstance(given, LayerOutput) else ""
    raise TypeError(f"{owner!r} needs names, Inputs or projections as inputs, not {given!r}{hint}")


def _register_spelling(title: str, layer_type: str, *positions: str) -> None:
    def add(name: str, *args: Any, **keywords: Any) -> Draft:
        if len(args) > len(positions):
            raise TypeError(f"{title} takes only name, {', '.join(positions)} by position")
        return Layer(name, layer_type, **dict(zip(positions, args, strict=False)), **keywords)

    add.__name__ = add.__qualname__ = title
    add.__doc__ = f'`Layer(type="{layer_type}")`.'
    register("low-level call")(add)


for _spelling in _SPELLINGS.strip().replace("\n", ";").split(";"):
    _register_spelling(*_spelling.split())


@register("low-level call")
def ExpressionLayer(name: str, inputs: Any, **keywords: Any) -> None:
    """A `mixed` layer without a bias."""
    Layer(name, "mixed", inputs, bias=False, **keywords)


@register("low-level call")
def Parameter(
    name: str, size: int, device: int | None, dims: Sequence[int], **keywords: Any
) -> None:
    """Declare a parameter before the layers that name it. It takes the options of `Input`."""
    builder = current()
    if name in builder.parameters:
        raise ValueError(f"there is already a parameter named {name!r}")
    storage = {key: keywords.pop(key, None) for key in ("sparse", "need_compact")}
    storage["is_sparse"] = storage.pop("sparse")
    options = parameter_options("Parameter", keywords) | given(storage)
    request = ParameterRequest(options, positive(size, f"{name!r}: size"), dims)
    builder.parameters[name] = parameter_config(name, request, device)
    builder.parameter_options[name] = options
