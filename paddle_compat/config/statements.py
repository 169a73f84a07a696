"""The calls that every config has without an import: arguments, ends, settings and defaults."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from paddle_compat.base.text import printable
from paddle_compat.config import messages
from paddle_compat.config.attributes import hook_fields
from paddle_compat.config.builder import current
from paddle_compat.config.calls import define
from paddle_compat.config.graph import LayerOutput, Layers, layer_list, walk
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list, fill, text

_log = logging.getLogger("paddle")

_TRAINER_SETTINGS = ("save_dir", "init_model_path", "start_pass")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@register("statement")
def get_config_arg(name: str, type: Callable[[Any], Any], default: Any = None) -> Any:
    """The config argument `name` (see `--config_args`), or else `default`, converted by `type`."""
    given = current().config_args.get(name)
    if type is bool:
        if given and given.lower() not in _BOOLEANS:
            raise ValueError(f"the config argument {name}={given} is not true, false, 1 or 0")
        return _BOOLEANS[given.lower()] if given else default
    try:
        return type(default if given is None else given)
    except (TypeError, ValueError) as error:
        if given is None and default is None:
            raise ValueError(f"the config argument {name} is missing and has no default") from None
        raise ValueError(f"the config argument {name} cannot be read: {error}") from None


@register("statement")
def Settings(**options: Any) -> None:
    """Set fields of the `OptimizationConfig`, or `save_dir`, `init_model_path` or `start_pass`."""
    trainer = current().trainer
    for name, value in options.items():
        if name in _TRAINER_SETTINGS:
            fill(trainer, **{name: value})
        elif name == "usage_ratio":
            current().usage_ratio = value
            if trainer.HasField("data_config"):
                fill(trainer.data_config, usage_ratio=value)
        elif name not in trainer.opt_config.DESCRIPTOR.fields_by_name:
            raise ValueError(f"Settings: there is no setting named {name!r}")
        elif value is None:
            trainer.opt_config.ClearField(name)
        else:
            fill(trainer.opt_config, **{name: value})


def set_default(field: str, value: Any) -> None:
    """Give a field of the parameters made from here on, unless their attribute gives it."""
    fill(messages.ParameterConfig(), **{field: value})  # a bad value fails on its own line
    current().defaults[field] = value


def _register_default_setter(field: str) -> None:
    def setter(val: Any) -> None:
        set_default(field, val)

    setter.__name__ = setter.__qualname__ = f"default_{field}"
    setter.__doc__ = f"Set `{field}` for the parameters made from here on."
    register("statement")(setter)


for _field in (
    *("initial_mean", "initial_std", "initial_strategy", "initial_smart", "momentum"),
    *("decay_rate", "num_batches_regularization", "gradient_clipping_threshold", "device"),
):
    _register_default_setter(_field)


@register("statement")
def default_update_hooks(val: Any) -> None:
    """Set the `update_hooks` of the parameters made from here on."""
    set_default("update_hooks", None if val is None else hook_fields(val))


@register("statement")
def default_compact_func(val: Callable[[str], tuple[Any, Any, Any]] | None) -> None:
    """`val(name)` gives `(sparse, format, need_compact)` for each parameter made from here on."""
    current().defaults["compact_func"] = val


@register("statement")
def Inputs(*names: str) -> None:
    """Name the data layers, in the order of their slots."""
    current().sub_model.input_layer_names.extend(_ends("Inputs", names))


@register("statement")
def Outputs(*names: str) -> None:
    """Name the layers that the network gives out."""
    current().sub_model.output_layer_names.extend(_ends("Outputs", names))


def _ends(call: str, layers: Any) -> list[str]:
    if current().sub_model.is_recurrent_layer_group:
        raise ValueError(f"{call} cannot be called inside a recurrent group")
    return list(map(current().full_name, _layer_names(layers)))


def _layer_names(layers: Any) -> list[str]:
    names = [layer.name if isinstance(layer, LayerOutput) else layer for layer in layers]
    return [text(name, "a layer's name") for name in names]


@register("low-level call")
def HasInputsSet() -> bool:
    return bool(current().sub_model.input_layer_names)


@register("declaration")
def inputs(layers: Layers, *more: LayerOutput) -> None:
    """Give the data layers, in the order of their slots."""
    Inputs(*as_list(layers), *_layer_names(more))


@register("declaration")
def outputs(layers: Layers, *more: LayerOutput) -> None:
    """Give the layers that the network gives out.

    Unless `inputs` came first, the slots are the data layers behind them, depth first.
    """
    ends = layer_list("outputs", [*as_list(layers), *more])
    if not HasInputsSet():
        behind = walk(ends, lambda layer: layer.parents)
        Inputs(*dict.fromkeys(layer.name for layer in behind if layer.layer_type == "data"))
        orders = {"input": current().sub_model.input_layer_names, "output": _layer_names(ends)}
        for end, names in orders.items():
            _log.info("The %s order is [%s]", end, printable(", ".join(names)))
    Outputs(*_layer_names(ends))


@define("low-level call")
def model_type(name: str) -> None:
    current().model_type = name


@register("low-level call")
def cluster_config(**options: Any) -> None:
    """Options for a cluster's launcher. They are no part of the messages."""
