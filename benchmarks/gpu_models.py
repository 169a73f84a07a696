"""The training steps that are timed on a card, and counted on the driver double."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from benchmarks import models
from benchmarks.models import BATCH, Model, Samples
from paddle_compat import Arguments, Feeder, dense_vector, integer_value
from paddle_compat.config import helpers as h

# The filters of each block of VGG-16, which ends in a pooling layer.
VGG_BLOCKS = [[64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 3]


class Job(NamedTuple):
    model: Model
    batch_size: int = BATCH
    image_side: int = 0  # of colour images; 0 for the samples of `models`

    def samples(self) -> Samples:
        if not self.image_side:
            return models.samples_for(self.model._replace(batches=1))[: self.batch_size]
        image = np.random.default_rng(0).random(3 * self.image_side**2, np.float32)
        return [(image, i % 10) for i in range(self.batch_size)]

    def batch(self) -> Arguments:
        """The samples, on the card."""
        types = models.input_types(self.model)
        if self.image_side:
            types = [dense_vector(3 * self.image_side**2), integer_value(10)]
        return Feeder(self.samples(), types, self.batch_size, device="cuda").next_batch()[0]


def vgg(batch_size: int = 64, side: int = 224) -> Job:
    def features() -> Any:
        layer, channels = h.data_layer("x", 3 * side * side), 3
        for block in VGG_BLOCKS:
            for filters in block:
                layer = h.img_conv_layer(layer, 3, filters, num_channels=channels, padding=1)
                channels = filters
            layer = h.img_pool_layer(layer, 2, stride=2)
        return layer

    return Job(Model("VGG-16's convolutions", features, [], 1), batch_size, side)


PERCEPTRON, LENET, LSTM = map(Job, [models.PERCEPTRON, models.LENET, models.LSTM])
