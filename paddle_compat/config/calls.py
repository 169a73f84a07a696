"""What every function of the language does first: check its arguments, and pick a name."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, Union, cast, get_args, get_origin

from paddle_compat.config import registry, values
from paddle_compat.config.activations import BaseActivation
from paddle_compat.config.attributes import ExtraLayerAttribute, ParameterAttribute
from paddle_compat.config.builder import current
from paddle_compat.config.drafts import add_stand_in
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.older_keywords import modernize
from paddle_compat.config.poolings import BasePoolingType
from paddle_compat.config.registry import Kind, Named

# The default of a `name` argument: the function is handed the next default name instead.
AUTO_NAME = cast(str, None)

Check = Callable[[Any, str], Any]


def _instance_of(expected: type, description: str) -> Check:
    def check(value: Any, what: str) -> Any:
        if not isinstance(value, expected):
            hint = " (call it, to make one)" if isinstance(value, type) else ""
            raise TypeError(f"{what} must be {description}, not {value!r}{hint}")
        return value

    return check


# By an argument's type. An argument that may have several is checked by its function.
_CHECKS: dict[object, Check] = {
    int: values.whole,
    float: values.number,
    str: values.text,
    LayerOutput: _instance_of(LayerOutput, "a layer"),
    BaseActivation: _instance_of(BaseActivation, "an activation"),
    BasePoolingType: _instance_of(BasePoolingType, "a pooling type"),
    ParameterAttribute: _instance_of(ParameterAttribute, "a ParamAttr"),
    ExtraLayerAttribute: _instance_of(ExtraLayerAttribute, "an ExtraAttr"),
}


@functools.cache
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(function, eval_str=True)


def checked(function: Named, prefix: str | None = None) -> Named:
    """Check a function's arguments against their annotations, and fill in a missing `name`.

    The default name is `__PREFIX_0__` and so on; the prefix defaults to the function's name.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        signature = _signature(function)
        try:
            bound = signature.bind(*args, **modernize(function.__name__, args, kwargs))
        except TypeError as error:
            raise TypeError(f"{function.__name__}: {error}") from None
        name = signature.parameters.get("name")
        if name and name.default is None and bound.arguments.get("name") is None:
            bound.arguments["name"] = current().next_name(prefix or function.__name__)
        try:
            for key, value in bound.arguments.items():
                bound.arguments[key] = _check(function.__name__, signature.parameters[key], value)
            return function(*bound.args, **bound.kwargs)
        except (TypeError, ValueError):
            # Behind an unsupported layer sizes are guesses, and the survey must go on.
            if current().unsupported and signature.return_annotation is LayerOutput:
                return add_stand_in(function.__name__, args, kwargs)
            raise

    return cast(Named, call)


def checked_keywords(
    builder: Callable[..., None], owner: str, keywords: dict[str, Any]
) -> dict[str, Any]:
    """The keywords of a raw call, checked against a layer's builder."""
    signature = _signature(builder)
    try:
        signature.bind(None, **keywords)
    except TypeError as error:
        raise TypeError(f"{owner}: {error}") from None
    known = {key: signature.parameters[key] for key in keywords if key in signature.parameters}
    return keywords | {key: _check(owner, each, keywords[key]) for key, each in known.items()}


def _check(owner: str, parameter: inspect.Parameter, value: Any) -> Any:
    hint = parameter.annotation
    kinds = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kind, *others = (kind for kind in kinds if kind is not NoneType)
    check = None if others else _CHECKS.get(kind)
    if check is None or parameter.kind is parameter.VAR_POSITIONAL:
        return value
    if value is None and NoneType in kinds:
        return None
    return check(value, f"{owner}: {parameter.name}")


def define(kind: Kind, *aliases: str, prefix: str | None = None) -> Callable[[Named], Named]:
    """Put a function in the language, with its arguments checked."""
    return lambda function: registry.register(kind, *aliases)(checked(function, prefix))
