"""Faster forms of the image layers, for a device that has the routines of `swig/compute/wide`.

They hand images to each other in blocks: pixel by pixel, with the channels in whole vectors. Each
is a subclass of a plain layer, and falls back on it for a batch that it does not suit.
"""

from __future__ import annotations

from typing import Any

from paddle_compat.nn.blocked.base import InBlocks
from paddle_compat.nn.blocked.batch_norm import BlockedBatchNorm
from paddle_compat.nn.blocked.convolution import BlockedConvolution
from paddle_compat.nn.blocked.joins import BlockedAddTo, BlockedPooling
from paddle_compat.nn.layers import Layer

_FORMS: dict[type, type[InBlocks]] = {
    form.__bases__[-1]: form
    for form in (BlockedAddTo, BlockedBatchNorm, BlockedConvolution, BlockedPooling)
}


def blocked_form(kind: type[Layer], config: Any) -> type[Layer]:
    """The class to run a `LayerConfig` with, in place of the plain `kind`."""
    form = _FORMS.get(kind)
    return form if form is not None and form.suits(config) else kind
