import functools

import numpy as np
import pytest

from paddle_compat.config import helpers
from paddle_compat.devices.cpu import CPU
from paddle_compat.nn.network import Network
from support.images import (
    backward,
    check_layer,
    forward,
    image_layer,
    network_of,
    pool,
    random_images,
)
from support.networks import model_of

# The image's frame, then the window's size, stride and padding.
WINDOWS = {
    "halves": ((6, 30), (2, 2), (2, 2), (0, 0)),
    "hangs over": ((7, 9), (2, 2), (2, 2), (0, 0)),
    "overlapping": ((8, 21), (3, 3), (2, 2), (1, 1)),
    "same size": ((5, 13), (3, 3), (1, 1), (1, 1)),
    "rectangular": ((7, 11), (2, 4), (1, 3), (1, 2)),
    "gaps": ((8, 8), (2, 1), (3, 7), (0, 0)),
    "whole image": ((5, 6), (5, 6), (1, 1), (0, 0)),
    "larger than the image": ((3, 3), (4, 4), (2, 2), (0, 0)),
}


def pooling(frame, size, stride, padding, channels=3, **options):
    def build():
        return helpers.img_pool_layer(
            image_layer((channels, *frame)),
            num_channels=channels,
            **dict(zip(("pool_size_y", "pool_size"), size, strict=True)),
            **dict(zip(("stride_y", "stride"), stride, strict=True)),
            **dict(zip(("padding_y", "padding"), padding, strict=True)),
            **options,
        )

    return network_of(build)


def check_pooling(kind, frame, size, stride, padding, ceil_mode=True):
    options, reduce = {
        "max": ({"pool_type": helpers.MaxPooling()}, np.max),
        "mean": ({"pool_type": helpers.AvgPooling()}, np.mean),
        "mean with padding": (
            {"pool_type": helpers.AvgPooling(), "exclude_mode": False},
            lambda window, axis: window.sum(axis) / np.prod(size),
        ),
        "cudnn max": ({"pool_type": helpers.CudnnMaxPooling()}, np.max),
        "cudnn mean": ({"pool_type": helpers.CudnnAvgPooling()}, np.mean),
    }[kind]
    network = pooling(frame, size, stride, padding, ceil_mode=ceil_mode, **options)
    rounding = np.ceil if ceil_mode else np.floor
    reference = functools.partial(
        pool, reduce=reduce, size=size, stride=stride, padding=padding, rounding=rounding
    )
    check_layer(network, reference, random_images(5, 3, *frame))


@pytest.mark.parametrize("window", WINDOWS.values(), ids=WINDOWS)
@pytest.mark.parametrize("kind", ["max", "mean", "mean with padding"])
def test_matches_reference(device, kind, window):
    check_pooling(kind, *window)


@pytest.mark.parametrize("kind", ["cudnn max", "cudnn mean"])
def test_cudnn_types_run_anywhere(kind):
    check_pooling(kind, *WINDOWS["overlapping"])


@pytest.mark.parametrize("seed", range(30))
def test_random_options(seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 6, 2)
    stride = random.integers(1, size + 1)
    padding = random.integers(0, size - stride + 1)  # so that no window misses the image
    pairs = [tuple(each.tolist()) for each in (random.integers(5, 20, 2), size, stride, padding)]
    check_pooling(["max", "mean", "mean with padding"][seed % 3], *pairs, ceil_mode=bool(seed % 2))


def test_follows_the_frame_of_its_input(device):
    network = pooling(*WINDOWS["halves"])
    reference = functools.partial(pool, reduce=np.max, size=(2, 2), stride=(2, 2))
    assert check_layer(network, reference, random_images(2, 3, 5, 8)) == (3, 4)
    assert check_layer(network, reference, random_images(2, 3, 8, 2)) == (4, 1)


@pytest.mark.parametrize("width", [2, 3])
def test_every_tied_maximum_gets_the_gradient(device, width):
    network = pooling((2, width), (2, width), (2, 2), (0, 0), channels=1)
    image = np.array([[[[4, 1, 0], [4, 4, 0]]]], "f4")[..., :width]
    run, (signal,) = forward(network, image)
    backward(network, run, [[3.0]])
    assert signal.grad.read().tolist() == (3.0 * (image == 4)).reshape(1, -1).tolist()


@pytest.mark.parametrize("name", ["halves", "overlapping"])
def test_nan_is_not_hidden(device, name):
    images = random_images(1, 3, *WINDOWS[name][0])
    images[0, 0, 0, 0] = np.nan
    run, _ = forward(pooling(*WINDOWS[name]), images)
    assert np.flatnonzero(np.isnan(run.outputs[0].value.read())).tolist() == [0]


def test_a_window_that_misses_the_image(device, caplog):
    window, images = ((1, 4), (1, 1), (1, 2), (0, 0)), np.array([[[[1, 2, 3, 4]]]], "f4")
    run, _ = forward(pooling(*window, channels=1), images)
    assert run.outputs[0].value.read().tolist() == [[1, 3, np.finfo("f4").min]]
    assert "hold no pixel of the 1 x 4 image" in caplog.text
    run, _ = forward(pooling(*window, channels=1, pool_type=helpers.AvgPooling()), images)
    assert run.outputs[0].value.read().tolist() == [[1, 3, 0]]
    assert "their mean is 0" in caplog.text


@pytest.mark.parametrize(("kind", "reduce"), [("MaxPooling", np.max), ("AvgPooling", np.mean)])
def test_pyramid_gives_one_size_for_any_image(device, kind, reduce):
    def build():
        pool_type = getattr(helpers, kind)()
        image = image_layer((2, 8, 8))
        return helpers.spp_layer(image, num_channels=2, pyramid_height=3, pool_type=pool_type)

    def reference(images):
        levels, frame = [], np.array(images.shape[2:])
        for bins in (1, 2, 4):
            size = -(-frame // bins)
            level = pool(images, reduce, size, size, (size * bins - frame + 1) // 2, np.floor)
            levels.append(level.reshape(len(images), 2 * bins * bins))
        return np.hstack(levels)

    network = network_of(build)
    for frame in [(8, 8), (7, 13)]:
        check_layer(network, reference, random_images(2, 2, *frame))


@pytest.mark.parametrize("groups", [1, 2, 3])
def test_maxout(device, groups):
    network = network_of(lambda: helpers.maxout_layer(image_layer((6, 3, 5)), groups, 6))

    def reference(images):
        return images.reshape(len(images), -1, groups, *images.shape[2:]).max(2)

    for frame in [(3, 5), (4, 9)]:
        assert check_layer(network, reference, random_images(2, 6, *frame)) == frame


@pytest.mark.timeout(30)
@pytest.mark.parametrize("kind", [helpers.MaxPooling, helpers.AvgPooling])
@pytest.mark.parametrize("filters", [1, 16])
@pytest.mark.parametrize(
    ("stride", "padding"), [(1, 99_999), (200_000, 0), (200_000, 99_998), (100_001, 100_000)]
)
def test_a_window_far_larger_than_the_image(device, kind, filters, stride, padding):
    def build():
        same = helpers.ParamAttr(is_static=True)
        image = helpers.img_conv_layer(
            image_layer((1, 4, 4)), 1, filters, num_channels=1, param_attr=same, bias_attr=False
        )
        return helpers.img_pool_layer(
            image, 200_000, pool_type=kind(), stride=stride, padding=padding
        )

    def reference(images):
        reduce = np.max if kind is helpers.MaxPooling else np.mean
        copies = np.maximum(images, 0).repeat(filters, axis=1)
        return pool(copies, reduce, (200_000,) * 2, (stride,) * 2, (padding,) * 2)

    network = network_of(build)
    network.weights[0].value.write(np.ones(filters))
    check_layer(network, reference, random_images(2, 1, 4, 4))


@pytest.mark.parametrize("filters", [1, 16])
def test_an_activation_is_skipped_as_in_the_legacy_layer(filters):
    def build():
        options = {"num_channels": 1, "act": helpers.LinearActivation()}
        image = helpers.img_conv_layer(image_layer((1, 4, 4)), 1, filters, **options)
        return helpers.img_pool_layer(image, 2, stride=2)

    model = model_of(build)
    model.layers[-1].active_type = "relu"
    with pytest.warns(UserWarning, match="does not apply its activation"):
        network = Network(model, CPU)
    network.weights[1].value.write(np.full(filters, -3.0))
    run, _ = forward(network, random_images(2, 1, 4, 4))
    np.testing.assert_array_equal(run.outputs[0].value.read(), np.full((2, 4 * filters), -3))
