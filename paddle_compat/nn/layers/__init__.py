"""The layers, one family a file. Importing a file registers its layers."""

from paddle_compat.nn.layers import (  # noqa: F401
    arrange,
    batch_norm,
    bilinear,
    convolution,
    costs,
    crf,
    cross_map_norm,
    ctc,
    detection,
    elementwise,
    features,
    fully_connected,
    grid_lstm,
    image_pooling,
    image_shapes,
    mixed,
    mkldnn,
    neighbours,
    observers,
    ranking,
    recurrent,
    regions,
    rowwise,
    sampled,
    selection,
    sequence_pooling,
    sequence_shaping,
    steps,
    volume_convolution,
    volume_pooling,
)
from paddle_compat.nn.layers.base import LAYERS, Layer, layer_class

__all__ = ["LAYERS", "Layer", "layer_class"]
