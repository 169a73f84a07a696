"""The networks in this library, used as a legacy program uses it."""

from __future__ import annotations

import math
from typing import Any

from benchmarks.rivals.networks import CLASSES, Design, Job, Part
from paddle_compat import DataProviderConverter, dense_vector, integer_value
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config


def _convolution(layer: Any, part: Part, channels: int) -> Any:
    options = {"num_channels": channels, "padding": part.padding, "groups": part.groups}
    if not part.batch_norm:
        return h.img_conv_layer(layer, part.side, part.size, act=h.ReluActivation(), **options)
    options |= {"act": h.LinearActivation(), "bias_attr": False}
    layer = h.img_conv_layer(layer, part.side, part.size, **options)
    return h.batch_norm_layer(layer, act=h.ReluActivation())


def _scores(design: Design) -> Any:
    h.settings(batch_size=design.batch_size, learning_method=h.AdamOptimizer())
    kept = layer = h.data_layer("x", math.prod(design.shape))
    for part, shape in design.walk():
        if part.kind == "conv":
            layer = _convolution(layer, part, shape[0])
        elif part.kind == "pool":
            layer = h.img_pool_layer(layer, 2, stride=2)
        elif part.kind == "keep":
            kept = layer
        elif part.kind == "add":
            layer = h.addto_layer([layer, kept], bias_attr=False)
        else:
            activation = h.TanhActivation() if part.kind == "dense" else h.SoftmaxActivation()
            layer = h.fc_layer(layer, part.size, activation)
    return layer


def predictor(design: Design) -> Job:
    config = parse_config(lambda: h.outputs(_scores(design)))
    machine = api.GradientMachine.createFromConfigProto(config.model_config)
    machine.randParameters()
    for parameter in machine.getParameters():
        if parameter.getName().endswith(".w2"):  # Untrained batch norm would divide by nearly 0.
            parameter.getBuf(api.PARAMETER_VALUE).toNumpyArrayInplace()[:] = 1
    convert = DataProviderConverter([dense_vector(math.prod(design.shape))])
    return lambda batch: machine.forwardTest(convert(batch))


def trainer(design: Design) -> Job:
    def network() -> None:
        h.outputs(h.classification_cost(_scores(design), h.data_layer("y", CLASSES)))

    api.initPaddle("--log_period=1000000", "--dot_period=1000000")
    made = api.Trainer.create(parse_config(network))
    made.startTrain()
    made.startTrainPass()
    convert = DataProviderConverter([dense_vector(math.prod(design.shape)), integer_value(CLASSES)])
    return lambda batch: made.trainOneDataBatch(len(batch), convert(batch))
