import numpy as np
import pytest

from paddle_compat.config import helpers
from paddle_compat.constants import PASS_GC, PASS_TEST
from paddle_compat.nn.network import Network
from support.images import check_layer, forward, image_layer, network_of, random_images
from support.networks import model_of


def batch_norm(shape, **options):
    data = image_layer(shape) if len(shape) == 3 else helpers.data_layer("vector", *shape)
    return helpers.batch_norm_layer(
        data, act=helpers.LinearActivation(), num_channels=shape[0], **options
    )


def planes_of(batch):
    return batch.reshape(*batch.shape[:2], -1).astype("f8")


def moments(batch):
    return planes_of(batch).mean((0, 2)), planes_of(batch).var((0, 2))


def normalised(batch, scales, shifts=0, statistics=None, epsilon=1e-5):
    mean, variance = statistics or moments(batch)
    out = (planes_of(batch).swapaxes(1, 2) - mean) / np.sqrt(variance + epsilon) * scales + shifts
    return out.swapaxes(1, 2).reshape(len(batch), -1)


def values_of(network):
    """The scales, the moving means, the moving variances and the shifts."""
    return [each.value.read().ravel() for each in network.weights]


@pytest.mark.parametrize("shape", [(8, 19), (8, 1), (4, 3, 5, 7), (1, 3, 2, 9), (6, 3, 1, 1)])
def test_batch_norm_matches_reference(device, shape):
    check_layer(network_of(lambda: batch_norm(shape[1:])), normalised, random_images(*shape))


def test_batch_norm_without_bias_and_with_epsilon(device):
    network = network_of(lambda: batch_norm((3, 2, 2), bias_attr=False, epsilon=0.5))
    check_layer(network, lambda *both: normalised(*both, epsilon=0.5), random_images(4, 3, 2, 2))


def test_batch_norm_follows_the_frame_of_its_input(device):
    network = network_of(lambda: batch_norm((3, 2, 2)))
    assert check_layer(network, normalised, random_images(2, 3, 5, 4)) == (5, 4)


@pytest.mark.parametrize("kind", ["cudnn_batch_norm", "mkldnn_batch_norm"])
def test_batch_norm_under_its_other_names(device, kind):
    model = model_of(lambda: batch_norm((5,)))
    model.layers[-1].type = kind
    network = Network(model, device)
    network.weights[0].randomize()
    check_layer(network, normalised, random_images(6, 5))


@pytest.mark.parametrize("use_global_stats", [None, True, False])
@pytest.mark.parametrize("shape", [(6, 3), (2, 3, 4, 5)])
def test_moving_statistics(device, shape, use_global_stats):
    options = {"moving_average_fraction": 0.75, "use_global_stats": use_global_stats}
    network = network_of(lambda: batch_norm(shape[1:], **options))
    moving = np.zeros((2, 3))
    for seed in range(3):
        batch = 2 * random_images(*shape, seed=seed) + 1
        run, _ = forward(network, batch)
        moving = 0.75 * moving + 0.25 * np.array(moments(batch))
    scales, *found, shifts = values_of(network)
    np.testing.assert_allclose(found, moving, rtol=1e-5)
    trained = normalised(batch, scales, shifts)
    np.testing.assert_allclose(run.outputs[0].value.read(), trained, atol=1e-5)

    run, _ = forward(network, batch, pass_type=PASS_TEST)
    if use_global_stats is False:
        expected, moving = trained, 0.75 * moving + 0.25 * np.array(moments(batch))
    else:
        expected = normalised(batch, scales, shifts, tuple(moving))
    np.testing.assert_allclose(run.outputs[0].value.read(), expected, atol=1e-5)
    np.testing.assert_allclose(values_of(network)[1:3], moving, rtol=1e-5)


def test_gradient_checks_and_empty_batches_leave_the_statistics(device):
    network = network_of(lambda: batch_norm((3,)))
    forward(network, random_images(4, 3))
    before = values_of(network)
    forward(network, random_images(4, 3, seed=1), pass_type=PASS_GC)
    forward(network, random_images(0, 3))
    np.testing.assert_array_equal(values_of(network), before)


def test_a_large_mean_does_not_swallow_the_variance(device):
    network = network_of(lambda: batch_norm((2, 8, 8)))
    batch = random_images(16, 2, 8, 8) + 3000
    run, _ = forward(network, batch)
    scales, _, _, shifts = values_of(network)
    expected = normalised(batch, scales, shifts)
    np.testing.assert_allclose(run.outputs[0].value.read(), expected, atol=5e-3)


def test_one_sample_gives_the_shifts(device):
    network = network_of(lambda: batch_norm((4,)))
    run, _ = forward(network, random_images(1, 4))
    np.testing.assert_array_equal(run.outputs[0].value.read()[0], values_of(network)[3])


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 20])
def test_cross_map_norm(device, size):
    def build():
        image = image_layer((6, 3, 4))
        return helpers.img_cmrnorm_layer(image, size, scale=0.9, power=0.6, num_channels=6)

    def reference(images):
        margins = [(0, 0), ((size - 1) // 2, size // 2), (0, 0), (0, 0)]
        squares = np.pad(images**2, margins)
        nearby = sum(squares[:, start : start + 6] for start in range(size))
        return images * (1 + 0.9 / size * nearby) ** -0.6

    assert check_layer(network_of(build), reference, random_images(3, 6, 5, 7)) == (5, 7)
