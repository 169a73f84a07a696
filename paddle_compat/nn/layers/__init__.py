"""The layers, one family a file. Importing a file registers its layers."""

from paddle_compat.nn.layers import (  # noqa: F401
    arrange,
    batch_norm,
    bilinear,
    convolution,
    costs,
    crf,
    cross_map_norm,
    elementwise,
    fully_connected,
    image_pooling,
    image_shapes,
    mixed,
    recurrent,
    rowwise,
    sequence_pooling,
    sequence_shaping,
    steps,
)
from paddle_compat.nn.layers.base import LAYERS, Layer, layer_class

__all__ = ["LAYERS", "Layer", "layer_class"]
