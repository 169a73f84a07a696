"""What legacy configs use to write layer functions of their own."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from paddle_compat.config.activations import BaseActivation, TanhActivation
from paddle_compat.config.attributes import ParameterAttribute
from paddle_compat.config.builder import current
from paddle_compat.config.registry import register

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
Factory = Callable[[Function], Any]


@register("layer option")
class LayerType:
    """Values of a layer's `layer_type`."""

    BLOCK_EXPAND = "blockexpand"
    CONCAT_PROJ_LAYER = "concat2"
    CONVTRANS_LAYER = "exconvt"
    CONV_LAYER = "exconv"
    COSINE_SIM = "cos"
    COSINE_SIM_VEC = "cos_vm"
    CROSS_ENTROPY = "multi-class-cross-entropy"
    CROSS_ENTROPY_WITH_SELFNORM = "multi_class_cross_entropy_with_selfnorm"
    CUDNNCONVTRANS_LAYER = "cudnn_convt"
    CUDNNCONV_LAYER = "cudnn_conv"
    EOSID_LAYER = "eos_id"
    EXCONVTRANS_LAYER = "exconvt"
    FEATURE_MAP_EXPAND_LAYER = "featmap_expand"
    GRUMEMORY = "gated_recurrent"
    LINEAR_COMBINATION_LAYER = "convex_comb"
    MULTI_BIN_LABEL_CROSS_ENTROPY = "multi_binary_label_cross_entropy"
    POOLING_AVG = "average"
    POOLING_MAX = "max"
    RANK_COST = "rank-cost"
    SEL_FC_LAYER = "selective_fc"
    SEQUENCE_CONCAT_LAYER = "seqconcat"
    SEQUENCE_FIRST_INSTANCE = "seqfirstins"
    SEQUENCE_LAST_INSTANCE = "seqlastins"
    SEQUENCE_RESHAPE = "seqreshape"
    SOFT_BIN_CLASS_CROSS_ENTROPY = "soft_binary_class_cross_entropy"
    SUB_SEQ_LAYER = "subseq"

    @staticmethod
    def is_layer_type(type_name: str) -> bool:
        return any(key.isupper() and kind == type_name for key, kind in vars(LayerType).items())


# The constant of each other type is its name in capitals, and for some with `_LAYER` after it.
_SPELLED_OUT = {
    "": """
    cost cross_entropy_over_beam data factorization_machine hsigmoid huber_classification
    huber_regression kmax_seq_score l2_distance lambda_cost lstmemory maxout memory prelu resize
    seq_slice smooth_l1 sub_nested_seq sum_cost
    """,
    "_LAYER": """
    addto batch_norm bilinear_interp clip concat conv3d conv_shift crf crf_decoding crop ctc
    deconv3d detection_output dot_prod exconv expand fc get_output gru_step interpolation lstm_step
    maxid mixed multibox_loss multiplex nce norm out_prod pad pool pool3d power print priorbox
    recurrent roi_pool rotate row_conv row_l2_norm sampling_id scale_shift scale_sub_region scaling
    slope_intercept spp sum_to_one_norm switch_order tensor trans warp_ctc
    """,
}
for _ending, _types in _SPELLED_OUT.items():
    for _type in _types.split():
        setattr(LayerType, _type.upper() + _ending, _type)


def _fill_in(names: Sequence[str], factory: Factory, unset: Sequence[object]) -> Decorator:
    """Replace the arguments `names` when they are one of `unset`; a missing one counts as None."""

    def decorate(function: Function) -> Function:
        positions = list(inspect.signature(function).parameters)

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            for name in names:
                if name not in positions[: len(args)] and kwargs.get(name) in unset:
                    kwargs[name] = factory(function)
            return function(*args, **kwargs)

        return call

    return decorate


@register("declaration")
def wrap_param_default(param_names: Sequence[str], default_factory: Factory) -> Decorator:
    return _fill_in(param_names, default_factory, [None])


@register("declaration")
def wrap_name_default(name_prefix: str | None = None, name_param: str = "name") -> Decorator:
    def next_name(function: Function) -> str:
        return current().next_name(name_prefix or function.__name__)

    return _fill_in([name_param], next_name, [None])


@register("declaration")
def wrap_act_default(
    param_names: Sequence[str] | None = None, act: BaseActivation | None = None
) -> Decorator:
    return _fill_in(param_names or ["act"], lambda _: act or TanhActivation(), [None])


@register("declaration")
def wrap_param_attr_default(
    param_names: Sequence[str] | None = None, default_factory: Factory | None = None
) -> Decorator:
    factory = default_factory or (lambda _: ParameterAttribute())
    return _fill_in(param_names or ["param_attr"], factory, [None])


@register("declaration")
def wrap_bias_attr_default(
    param_names: Sequence[str] | None = None,
    default_factory: Factory | None = None,
    has_bias: bool = True,
) -> Decorator:
    factory = default_factory or (lambda _: ParameterAttribute(initial_mean=0, initial_std=0))
    return _fill_in(param_names or ["bias_attr"], factory, [None, True] if has_bias else [True])


@register("layer option")
def layer_support(*attrs: str) -> Decorator:
    """Declares the `ExtraAttr` options of a layer function. Here the layers check their own."""
    return lambda function: function
