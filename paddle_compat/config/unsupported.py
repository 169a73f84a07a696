"""The legacy names that are not built. Each can be imported, and raises when it is used."""

from __future__ import annotations

from typing import Any

from paddle_compat.config import registry, source
from paddle_compat.config.drafts import add_stand_in
from paddle_compat.config.graph import LayerOutput
from paddle_compat.config.registry import Entry


def img_rnorm_layer(*args: Any, **kwargs: Any) -> LayerOutput:
    """Not supported: PaddlePaddle could not run it either, and dropped the name before 0.10."""
    source.refuse("img_rnorm_layer")
    return add_stand_in("img_rnorm_layer", args, kwargs)  # so that a survey of the config goes on


registry.add(Entry("img_rnorm_layer", "layer", img_rnorm_layer, supported=False))
