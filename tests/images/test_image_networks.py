"""Every image layer in a whole machine: gradients, odd batches and bad input."""

import contextlib

import numpy as np
import pytest

from paddle_compat import Arguments, DataProviderConverter, UnsupportError, dense_vector
from paddle_compat.api.machine import GradientMachine
from paddle_compat.config import helpers
from paddle_compat.constants import PASS_TRAIN
from support.images import forward, image_layer, network_of, random_images
from support.networks import (
    assert_gradients,
    batch_of,
    machine_of,
    model_of,
    output_of,
    scalar_cost,
)

SHAPE = (2, 5, 6)
TANH = helpers.TanhActivation()


def with_own_filters(image):
    filters = helpers.fc_layer(image, 2 * 4 * 4)
    return helpers.mixed_layer(input=helpers.conv_operator(image, filters, 2, 2))


LAYERS = {
    "conv": lambda x: helpers.img_conv_layer(x, 3, 4, stride=2, padding=1, groups=2, act=TANH),
    "convt": lambda x: helpers.img_conv_layer(x, 2, 2, stride=2, trans=True, act=TANH),
    "projection": lambda x: helpers.mixed_layer(input=helpers.conv_projection(x, 3, 2)),
    "operator": with_own_filters,
    "max pool": lambda x: helpers.img_pool_layer(x, 3, stride=2),
    "mean pool": lambda x: helpers.img_pool_layer(x, 3, pool_type=helpers.AvgPooling(), padding=1),
    "batch norm": lambda x: helpers.batch_norm_layer(x, act=TANH),
    "norm": lambda x: helpers.img_cmrnorm_layer(x, 3, scale=0.5),
    "maxout": lambda x: helpers.maxout_layer(x, 2),
    "spp": lambda x: helpers.spp_layer(x, pyramid_height=2),
    "pad": lambda x: helpers.pad_layer(x, [1, 0], [0, 1], [1, 1]),
    "crop": lambda x: helpers.crop_layer(x, [1, 2], shape=[1, 4, 3, 3]),
    "bilinear": lambda x: helpers.bilinear_interp_layer(x, 4, 7),
    "rotate": lambda x: helpers.rotate_layer(x, 5, 6),
    "block expand": lambda x: helpers.block_expand_layer(x, 2, 3, 2, 1),
}
each_layer = pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)


def features():
    return helpers.img_conv_layer(image_layer(SHAPE), 1, 4, num_channels=2, act=TANH)


def rows(count):
    return batch_of(random_images(count, np.prod(SHAPE)))


def gradients_of(machine, args):
    machine.forwardBackward(args, Arguments.createArguments(0), PASS_TRAIN)
    return [each.grad.read().ravel() for each in machine._network.weights if not each.is_static]


@each_layer
def test_gradient_checker(device, layer):
    assert_gradients(machine_of(lambda: scalar_cost(layer(features())), spread=0.3), rows(3))


@each_layer
def test_an_empty_batch_adds_no_gradient(device, layer):
    machine = machine_of(lambda: scalar_cost(layer(features())))
    assert not np.concatenate(gradients_of(machine, rows(0))).any()


@each_layer
def test_a_row_does_not_depend_on_its_batch_in_a_test(layer):
    machine = machine_of(lambda: layer(features()))
    alone, together = output_of(machine, rows(1)), output_of(machine, rows(4))
    np.testing.assert_allclose(alone, together[: len(alone)], rtol=1e-4, atol=1e-4)


def test_the_converter_brings_images_of_any_size(device):
    def build():
        hidden = helpers.data_layer("image", 3 * 8 * 8)
        hidden = helpers.img_conv_layer(hidden, 3, 4, num_channels=3)
        return helpers.img_pool_layer(helpers.batch_norm_layer(hidden), 2, stride=2)

    machine, convert = machine_of(build), DataProviderConverter([dense_vector(3 * 8 * 8)])
    for frame, pooled in [((8, 8), 3 * 3), ((13, 6), 6 * 2)]:
        assert output_of(machine, convert([(random_images(3, *frame),)])).shape == (1, 4 * pooled)


def test_image_sequences_keep_their_steps():
    machine = machine_of(lambda: helpers.last_seq(LAYERS["max pool"](features())))
    frames = random_images(5, np.prod(SHAPE))
    found = output_of(machine, batch_of((frames, [0, 2, 5])))
    np.testing.assert_allclose(found, output_of(machine, batch_of((frames[[1, 4]], [0, 1, 2]))))


@pytest.mark.parametrize(
    ("options", "shape", "message"),
    [
        ({}, (1, 61), "input 'image' has 61 values a row, expected 60 for 2 channels of 5 x 6"),
        ({}, (1, 3, 4, 4), "has 48 values a row, expected 32 for 2 channels of 4 x 4"),
        ({}, (1, 2, 2, 9), "a 3 x 3 window with padding 0 x 0 leaves nothing of a 2 x 9 image"),
        ({"shared_biases": False}, (1, 2, 6, 6), "it has 48 biases.*makes 64 outputs"),
        ({"trans": True, "padding": 3}, (1, 2, 4, 4), "padding 3 x 3 leaves nothing of a 4 x 4"),
    ],
)
def test_an_image_that_does_not_fit(options, shape, message):
    network = network_of(
        lambda: helpers.img_conv_layer(image_layer(SHAPE), 3, 4, "eyes", 2, **options)
    )
    with pytest.raises(ValueError, match=f"layer 'eyes'.*{message}"):
        forward(network, random_images(*shape))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("max pool", "a 3 x 3 window with padding 0 x 0 leaves nothing of a 1 x 2 image"),
        ("crop", r"4 channels of 3 x 3 from \[0, 1, 2\] on do not fit in 4 channels of 1 x 2"),
        ("rotate", "8 values a row, which is no whole number of 5 x 6 channels"),
    ],
)
def test_an_image_that_is_too_small(name, message):
    with pytest.raises(ValueError, match=message):
        forward(network_of(lambda: LAYERS[name](features())), random_images(1, 2, 1, 2))


def test_ids_are_no_image():
    with pytest.raises(ValueError, match="holds ids, expected dense values"):
        output_of(machine_of(features), batch_of([1, 2]))


@pytest.mark.parametrize(
    ("name", "conf", "field", "value"),
    [("max pool", "pool_conf", "pool_type", "median"), ("norm", "norm_conf", "norm_type", "rnorm")],
)
def test_unknown_kinds_are_refused(name, conf, field, value):
    model = model_of(lambda: LAYERS[name](features()))
    setattr(getattr(model.layers[-1].inputs[0], conf), field, value)
    with pytest.raises(UnsupportError, match=f"{field} '{value}'"):
        GradientMachine.createFromConfigProto(model)


def integer_fields(message, path=()):
    for field, value in message.ListFields():
        if field.message_type is not None:
            parts = enumerate(value) if hasattr(value, "append") else [(None, value)]
            for index, part in parts:
                yield from integer_fields(part, (*path, (field.name, index)))
        elif type(value) is int:
            yield path, field.name


@each_layer
def test_any_number_in_a_stored_config_is_safe(layer):
    """Each one runs or raises a clear error; the sanitizers see whatever would go out of bounds."""
    original = model_of(lambda: scalar_cost(layer(features())))
    position = len(original.layers) - 3
    refused = 0
    for path, name in integer_fields(original.layers[position]):
        for value in (0, 1, 7, 2**30 - 1, 2**32 - 1):
            model = type(original).FromString(original.SerializeToString())
            message = model.layers[position]
            for field, index in path:
                message = getattr(message, field)
                message = message if index is None else message[index]
            with contextlib.suppress(ValueError):  # the value may not fit the field
                setattr(message, name, value)
            try:
                gradients_of(GradientMachine.createFromConfigProto(model), rows(2))
            except (ValueError, UnsupportError) as error:
                assert "layer '" in str(error)
                refused += 1
    assert refused


@pytest.mark.parametrize("join", [helpers.addto_layer, helpers.concat_layer])
def test_a_sum_or_concatenation_passes_on_only_a_frame_of_another_size(join):
    def build():
        joined = join([helpers.data_layer("image", 36)])
        return helpers.img_pool_layer(joined, 2, stride=2, num_channels=1)

    machine, convert = machine_of(build), DataProviderConverter([dense_vector(36)])
    image = random_images(4, 9)
    as_in_config = output_of(machine, convert([(image.reshape(6, 6),)]))
    np.testing.assert_array_equal(output_of(machine, convert([(image,)])), as_in_config)
    assert output_of(machine, convert([(random_images(4, 10),)])).shape == (1, 2 * 5)
