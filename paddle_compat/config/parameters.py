"""The parameters that layers ask for, as messages."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from paddle_compat.config import messages, source
from paddle_compat.config.attributes import NORMAL, BiasAttribute, ParameterAttribute
from paddle_compat.config.builder import current, is_parsing
from paddle_compat.config.values import fill

_BUILT_IN_DEFAULTS = {
    "initial_mean": 0.0,
    "initial_std": 0.01,
    "initial_strategy": NORMAL,
    "initial_smart": False,
}


# A parameter's name and the fields of its message, as far as a config gives them.
Options = dict[str, Any]
# What a builder takes for its `bias`. True asks for one with no options of its own.
BiasOptions = Options | bool | None


@dataclass
class ParameterRequest:
    """What a layer asks for. Some legacy layers record a size and no `dims`."""

    options: Options
    size: int
    dims: Sequence[int] = ()


def options_of(attribute: ParameterAttribute | None) -> Options:
    if attribute is None:
        return ParameterAttribute().attr
    if not isinstance(attribute, ParameterAttribute):
        raise TypeError(f"param_attr must be a ParamAttr, not {attribute!r}")
    return dict(current().settled_attributes.get(attribute, attribute.attr))


def bias_options(attribute: BiasAttribute, *, by_default: bool = True) -> Options | None:
    """The options of a helper's bias, or None if `attribute` says that there is none."""
    if attribute is None:
        attribute = by_default
    if isinstance(attribute, ParameterAttribute):
        return options_of(attribute)
    if attribute not in (True, False):
        raise TypeError(f"bias_attr must be True, False or a ParamAttr, not {attribute!r}")
    zeros = ParameterAttribute(initial_mean=0.0, initial_std=0.0)
    return zeros.attr if attribute else None


def explicit_bias(attribute: BiasAttribute) -> Options | None:
    """The bias of the layers in which the legacy library made none for `bias_attr=True`."""
    if attribute is True:
        source.warn("bias_attr=True gives this layer no bias, as in PaddlePaddle; pass a ParamAttr")
        return None
    return bias_options(attribute, by_default=False)


def parameter_config(
    name: str, request: ParameterRequest, device: int | None
) -> messages.ParameterConfig:
    """A new parameter: what its attribute says, over the defaults in force."""
    builder = current()
    defaults = {**builder.defaults, **builder.optimizer_defaults}
    given = {key: value for key, value in defaults.items() if value is not None}
    fields = {**_BUILT_IN_DEFAULTS, **given, **request.options, "device": device}
    fields.update(parameter_name=None, nnz=None)
    if fields.get("format") in ("csr", "csc"):
        fields.setdefault("is_sparse", True)
    if storage_of := fields.pop("compact_func", None):
        fields["is_sparse"], fields["format"], fields["need_compact"] = storage_of(name)
    if fields.pop("initializer", None) and is_parsing():
        source.warn(f"the initializer of {name!r} is only called by paddle.v2.parameters.create")
    if fields["initial_smart"]:
        rows = request.dims[0] if request.dims else request.size
        fields.update(initial_mean=0.0, initial_std=1 / math.sqrt(rows))

    config = fill(messages.ParameterConfig(), name=name, size=request.size, dims=request.dims)
    fill(config, **fields)
    if config.momentum and config.decay_rate_l1:
        raise ValueError(f"parameter {name!r} cannot have both momentum and an l1_rate")
    if config.is_static and config.sparse_remote_update:
        raise ValueError(f"parameter {name!r} cannot be both static and sparse_update")
    return config


def check_sharing(
    existing: messages.ParameterConfig, request: ParameterRequest, is_bias: bool
) -> None:
    same_dims = is_bias or list(existing.dims) == list(request.dims)
    if existing.size != request.size or not same_dims:
        raise ValueError(
            f"the shared parameter {existing.name!r} has {existing.size} values in shape "
            f"{list(existing.dims)}, but this layer needs {request.size} in {list(request.dims)}"
        )
