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

    DATA = "data"
    FC_LAYER = "fc"
    MIXED_LAYER = "mixed"
    ADDTO_LAYER = "addto"
    CONCAT_LAYER = "concat"
    CONCAT_PROJ_LAYER = "concat2"
    CONV_LAYER = EXCONV_LAYER = "exconv"
    CONVTRANS_LAYER = EXCONVTRANS_LAYER = "exconvt"
    CUDNNCONV_LAYER = "cudnn_conv"
    CUDNNCONVTRANS_LAYER = "cudnn_convt"
    POOL_LAYER = "pool"
    NORM_LAYER = "norm"
    BATCH_NORM_LAYER = "batch_norm"
    LSTMEMORY = "lstmemory"
    GRUMEMORY = "gated_recurrent"
    RECURRENT_LAYER = "recurrent"
    POOLING_MAX = "max"
    POOLING_AVG = "average"
    EXPAND_LAYER = "expand"
    MAXID_LAYER = "maxid"
    CRF_LAYER = "crf"
    CRF_DECODING_LAYER = "crf_decoding"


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
