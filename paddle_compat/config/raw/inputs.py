"""What a raw layer takes as an input or a bias.

Layers are given by name here. A name is looked up when the layer that reads it is made.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from paddle_compat.config import source
from paddle_compat.config.attributes import hook_fields
from paddle_compat.config.builder import current
from paddle_compat.config.drafts import Link, PendingBias, PendingLink
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.parameters import Options
from paddle_compat.config.registry import register
from paddle_compat.config.values import text

Keywords = dict[str, Any]

_PARAMETER_OPTIONS = frozenset(
    [
        "parameter_name",
        "initializer",
        "learning_rate",
        "momentum",
        "decay_rate",
        "decay_rate_l1",
        "initial_mean",
        "initial_std",
        "initial_strategy",
        "initial_smart",
        "num_batches_regularization",
        "sparse_remote_update",
        "sparse_update",
        "gradient_clipping_threshold",
        "format",
        "nnz",
        "is_static",
        "is_shared",
        "update_hooks",
    ]
)
_WINDOWS = ("bilinear_interp", "norm", "pool", "image", "block_expand", "maxout", "spp", "pad")


def given(keywords: Keywords, without: Sequence[str] = ()) -> Keywords:
    """The keywords that are not None, so that the others keep the defaults of the builder."""
    return {k: value for k, value in keywords.items() if value is not None and k not in without}


def parameter_options(owner: str, keywords: Keywords) -> Options:
    for key in keywords.keys() - _PARAMETER_OPTIONS:
        raise TypeError(f"{owner} has no option named {key!r}")
    options = given(keywords)
    if "update_hooks" in options:
        options["update_hooks"] = hook_fields(options["update_hooks"])
    return options


def layer_named(full_name: str) -> LayerOutput:
    """A layer as its message now describes it, since a config may have changed that."""
    builder = current()
    if full_name not in builder.layers:
        name, _, group = full_name.partition("@")
        hint = f" in {group!r}; a group reads outer layers through in_links or a Memory"
        raise ValueError(f"there is no layer named {name!r}{hint if group else ' yet'}")
    config = builder.layers[full_name]
    layer = LayerOutput(full_name.partition("@")[0], config.type, size=config.size or 1)
    layer.full_name = full_name
    return layer


class _WithOptions:
    """Its attributes are the options of a parameter, which a config may read and change."""

    parameter_name: str | None

    def __init__(self, owner: str, keywords: Keywords) -> None:
        parameter_options(owner, keywords)  # so that a mistake fails on its own line
        vars(self).update(dict.fromkeys(_PARAMETER_OPTIONS), **keywords)

    def options(self) -> Options:
        return parameter_options("", {key: getattr(self, key) for key in _PARAMETER_OPTIONS})


class Reading(_WithOptions, PendingLink):
    """`make(*layers)`, once the layers exist, with the parameter options among `keywords`."""

    def __init__(
        self, owner: str, names: Sequence[str], make: Callable[..., Link], keywords: Keywords
    ) -> None:
        names = [text(name, f"{owner}: a layer's name") for name in names]
        if keywords.pop("make_layer_name_in_submodel", True):
            names = list(map(current().full_name, names))
        self.input_layer_name, *self._other_names = names
        self.input_layer_argument = keywords.pop("input_layer_argument", None)
        self._make = make
        super().__init__(owner, keywords)

    def link(self) -> Link:
        made = self._make(*map(layer_named, [self.input_layer_name, *self._other_names]))
        return dataclasses.replace(made, options=self.options(), argument=self.input_layer_argument)


@register("low-level call")
class Input(Reading):
    """An input with options for its parameter, or with a window such as `pool=Pool(...)`."""

    def __init__(
        self, input_layer_name: str, parameter_name: str | None = None, **keywords: Any
    ) -> None:
        conv = keywords.pop("conv", None) or {}
        windows = [keywords.pop(kind, None) or {} for kind in _WINDOWS]
        # Keywords for the builder of the layer that reads it.
        self.window = {key: value for window in windows for key, value in window.items()}
        keywords["parameter_name"] = parameter_name
        super().__init__("Input", [input_layer_name], lambda x: Link(x, conv=conv), keywords)


@register("low-level call")
class Bias(_WithOptions, PendingBias):
    """A bias with options, such as `initial_std`. Layers that get the same `Bias` share it."""

    def __init__(self, parameter_name: str | None = None, **keywords: Any) -> None:
        super().__init__("Bias", {"parameter_name": parameter_name, **keywords})

    def options_for(self, layer_name: str) -> Options:
        """Without a name of its own, it is named after the first layer that gets it."""
        builder = current()
        own = f"_{builder.full_name(layer_name)}.wbias"
        name = self.parameter_name or builder.bias_names.setdefault(self, own)
        if not self.parameter_name and name != own:
            source.warn(f"as in PaddlePaddle, layers that get the same Bias object share {name!r}")
        return {**self.options(), "parameter_name": name}
