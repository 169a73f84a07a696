"""The whole language: importing this module fills the registry."""

from __future__ import annotations

from typing import Any

import paddle_compat.config.custom_layers
import paddle_compat.config.data_sources
import paddle_compat.config.evaluators
import paddle_compat.config.layer_math
import paddle_compat.config.layers.convolution
import paddle_compat.config.layers.costs
import paddle_compat.config.layers.crf
import paddle_compat.config.layers.ctc
import paddle_compat.config.layers.dense
import paddle_compat.config.layers.detection
import paddle_compat.config.layers.elementwise
import paddle_compat.config.layers.features
import paddle_compat.config.layers.generation
import paddle_compat.config.layers.groups
import paddle_compat.config.layers.image_shapes
import paddle_compat.config.layers.images
import paddle_compat.config.layers.mixed
import paddle_compat.config.layers.printers
import paddle_compat.config.layers.products
import paddle_compat.config.layers.projections
import paddle_compat.config.layers.recurrent
import paddle_compat.config.layers.regions
import paddle_compat.config.layers.sampled
import paddle_compat.config.layers.selection
import paddle_compat.config.layers.sequences
import paddle_compat.config.layers.shapes
import paddle_compat.config.layers.steps
import paddle_compat.config.layers.volumes
import paddle_compat.config.networks.attention
import paddle_compat.config.networks.groups
import paddle_compat.config.networks.images
import paddle_compat.config.networks.sequences
import paddle_compat.config.optimizers
import paddle_compat.config.raw.layers
import paddle_compat.config.raw.terms
import paddle_compat.config.raw.windows
import paddle_compat.config.statements
import paddle_compat.config.sub_models
import paddle_compat.config.unsupported  # noqa: F401
from paddle_compat.config import registry
from paddle_compat.config.registry import Entry, Kind


def entries(*kinds: Kind) -> list[Entry]:
    """The entries of these kinds, or all of them."""
    return [entry for entry in registry.ENTRIES.values() if not kinds or entry.kind in kinds]


def names(*kinds: Kind) -> dict[str, Any]:
    return {entry.name: entry.value for entry in entries(*kinds)}


def predefined() -> dict[str, Any]:
    """The names that a config can use without importing them."""
    hook = registry.ENTRIES["ParameterHook"].value
    return {**names("statement", "low-level call"), "ParameterHook": hook}
