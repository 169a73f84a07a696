"""`ParamAttr` and `ExtraAttr`: the options of a parameter, and those common to all layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddle_compat.config import source
from paddle_compat.config.registry import register
from paddle_compat.config.values import as_list, number, whole

NORMAL, UNIFORM = 0, 1  # values of ParameterConfig.initial_strategy


def _numbers(owner: str, **options: Any) -> dict[str, float]:
    """The options that were given, as floats."""
    given = {key: value for key, value in options.items() if value is not None}
    return {key: number(value, f"{owner}: {key}") for key, value in given.items()}


@register("attribute", "HookAttr", "ParameterHook")
class HookAttribute:
    """The hook "pruning": the share `sparsity_ratio` of the weights that start smallest stay 0."""

    def __init__(self, type: str, sparsity_ratio: float | None = None) -> None:
        if type != "pruning":
            source.refuse(f"the update hook {type!r}")
        if sparsity_ratio is not None and not 0 <= number(sparsity_ratio, "sparsity_ratio") <= 1:
            raise ValueError(f"sparsity_ratio must be from 0 to 1, not {sparsity_ratio}")
        self.type = type
        self.sparsity_ratio = sparsity_ratio


def hook_fields(hooks: Any) -> list[dict[str, Any]]:
    """Hooks as their messages' fields: one, a list, or a function that returns either."""
    listed = as_list(hooks() if callable(hooks) else hooks)
    if not all(isinstance(hook, HookAttribute | dict) for hook in listed):
        raise TypeError(f"update_hooks must be a HookAttr or a list of them, not {hooks!r}")
    return [hook if isinstance(hook, dict) else dict(vars(hook)) for hook in listed]


@register("attribute", "ParamAttr")
class ParameterAttribute:
    """How a parameter is named, initialised and updated. Layers that give one name share it.

    Values start normal (`initial_mean`, `initial_std`), uniform (`initial_min`, `initial_max`),
    or by default normal with a deviation of `1 / sqrt(rows)`. `learning_rate` scales the global
    rate. `initializer(name)` returns the values, for `paddle.v2.parameters.create`.
    """

    def __init__(
        self,
        name: str | None = None,
        is_static: bool = False,
        initial_std: float | None = None,
        initial_mean: float | None = None,
        initial_max: float | None = None,
        initial_min: float | None = None,
        l1_rate: float | None = None,
        l2_rate: float | None = None,
        learning_rate: float | None = None,
        momentum: float | None = None,
        gradient_clipping_threshold: float | None = None,
        sparse_update: bool = False,
        update_hooks: HookAttribute | Sequence[HookAttribute] | None = None,
        initializer: Callable[[str], Any] | None = None,
    ) -> None:
        self.attr = _initial_values(initial_mean, initial_std, initial_min, initial_max)
        self.attr |= _numbers("ParamAttr", gradient_clipping_threshold=gradient_clipping_threshold)
        if is_static:
            self.attr["is_static"] = True
        else:
            self.attr |= _numbers(
                "ParamAttr",
                decay_rate_l1=l1_rate,
                decay_rate=l2_rate,
                learning_rate=learning_rate,
                momentum=momentum,
            )
        if name is not None:
            self.attr["parameter_name"] = name
        if sparse_update:
            self.attr.update(sparse_update=True, sparse_remote_update=True)
        if update_hooks:
            self.attr["update_hooks"] = hook_fields(update_hooks)
        if initializer is not None:
            if not callable(initializer):
                raise TypeError(f"ParamAttr: initializer must be a function, not {initializer!r}")
            self.attr["initializer"] = initializer

    def set_default_parameter_name(self, name: str) -> None:
        self.attr.setdefault("parameter_name", name)

    @staticmethod
    def to_bias(bias_attr: object) -> dict[str, Any] | bool:
        """A `bias_attr` as the `bias` of a raw layer."""
        return isinstance(bias_attr, ParameterAttribute) and dict(bias_attr.attr)

    def __repr__(self) -> str:
        return f"ParamAttr({self.attr})"


def _initial_values(
    mean: float | None, std: float | None, low: float | None, high: float | None
) -> dict[str, Any]:
    if mean is not None or std is not None:
        normal = _numbers("ParamAttr", initial_mean=mean, initial_std=std)
        return {**normal, "initial_strategy": NORMAL}
    if low is None and high is None:
        return {"initial_smart": True}
    low, high = number(low, "ParamAttr: initial_min"), number(high, "ParamAttr: initial_max")
    if low >= high:
        raise ValueError(f"ParamAttr: initial_min ({low}) must be below initial_max ({high})")
    middle = (high + low) / 2
    return {"initial_mean": middle, "initial_std": middle - low, "initial_strategy": UNIFORM}


@register("attribute", "ExtraAttr")
class ExtraLayerAttribute:
    """Dropout on a layer's output, and a bound on the gradient that comes back to it."""

    def __init__(
        self,
        error_clipping_threshold: float | None = None,
        drop_rate: float | None = None,
        device: int | None = None,
    ) -> None:
        self.attr: dict[str, Any] = _numbers(
            "ExtraAttr", error_clipping_threshold=error_clipping_threshold, drop_rate=drop_rate
        )
        if self.attr.get("error_clipping_threshold", 0) < 0:
            raise ValueError("ExtraAttr: error_clipping_threshold cannot be negative")
        if not 0 <= self.attr.get("drop_rate", 0) <= 1:
            raise ValueError(f"ExtraAttr: drop_rate must be from 0 to 1, not {drop_rate}")
        if device is not None:
            self.attr["device"] = whole(device, "ExtraAttr: device")

    @staticmethod
    def to_kwargs(attr: ExtraLayerAttribute | None) -> dict[str, Any]:
        """A `layer_attr` as the keywords of a raw layer."""
        return dict(attr.attr) if attr else {}

    def __repr__(self) -> str:
        return f"ExtraAttr({self.attr})"


# What a `bias_attr` takes: False for no bias, True for one that starts at zero.
BiasAttribute = ParameterAttribute | bool | None
