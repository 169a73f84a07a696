"""What a raw layer takes as an input or a bias.

Layers are given by name here. A name is looked up when the layer that reads it is made.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from paddle_compat.config.attributes import hook_fields
from paddle_compat.config.builder import current
from paddle_compat.config.drafts import Link, PendingLink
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


def reading(
    owner: str, names: Sequence[str], make: Callable[..., Link], keywords: Keywords
) -> PendingLink:
    """`make(*layers)`, once the layers exist, with the parameter options among `keywords`."""
    full_names = [current().full_name(text(name, f"{owner}: a layer's name")) for name in names]
    argument = keywords.pop("input_layer_argument", None)
    options = parameter_options(owner, keywords)

    def link() -> Link:
        made = make(*map(layer_named, full_names))
        return dataclasses.replace(made, options=options, argument=argument)

    return PendingLink(link, full_names[0])


@register("low-level call")
def Input(input_layer_name: str, parameter_name: str | None = None, **keywords: Any) -> PendingLink:
    """An input with options for its parameter, or with a window such as `pool=Pool(...)`."""
    conv = keywords.pop("conv", None) or {}
    window = {
        key: value for kind in _WINDOWS for key, value in (keywords.pop(kind, 0) or {}).items()
    }
    keywords["parameter_name"] = parameter_name
    pending = reading("Input", [input_layer_name], lambda layer: Link(layer, conv=conv), keywords)
    pending.window = window
    return pending


@register("low-level call")
def Bias(parameter_name: str | None = None, **keywords: Any) -> Options:
    """A bias with options, such as `initial_std` or `learning_rate`."""
    # The entry keeps a bias without options from being false.
    options = parameter_options("Bias", {"parameter_name": parameter_name, **keywords})
    return {"initializer": None, **options}
