import numpy as np
import pytest

from paddle_compat.config import helpers
from support.images import check_layer, forward, image_layer, network_of, random_images


def with_channels(shape):
    """An image that knows its channels, which a data layer does not."""
    return helpers.maxout_layer(image_layer(shape), 1, shape[0])


def test_pad(device):
    margins = [[1, 2], [0, 3], [2, 1]]
    network = network_of(lambda: helpers.pad_layer(with_channels((2, 3, 4)), *margins))
    for frame, padded in [((3, 4), (6, 7)), ((5, 2), (8, 5))]:
        images = random_images(2, 2, *frame)
        assert check_layer(network, lambda x: np.pad(x, [(0, 0), *margins]), images) == padded


@pytest.mark.parametrize(
    ("axis", "offset", "shape", "part"),
    [
        (2, [1, 2], (3, 2, 4), np.s_[:, :, 1:3, 2:6]),
        (1, [1], (2, 3, 4), np.s_[:, 1:3, 1:4, 1:5]),
        (3, [3], (3, 5, 2), np.s_[..., 3:5]),
    ],
)
def test_crop(device, axis, offset, shape, part):
    images = random_images(2, 3, 5, 6)
    to_shape = network_of(
        lambda: helpers.crop_layer(image_layer((3, 5, 6)), offset, axis, [1, *shape])
    )
    assert check_layer(to_shape, lambda x: x[part], images) == shape[1:]

    def like_another():
        inputs = [image_layer((3, 5, 6)), image_layer(shape, "other")]
        return helpers.crop_layer(inputs, offset, axis)

    check_layer(network_of(like_another), lambda x, _: x[part], images, random_images(2, *shape))


@pytest.mark.parametrize("old", [(4, 5), (1, 2), (13, 31)])
@pytest.mark.parametrize("new", [(4, 5), (9, 13), (1, 3), (25, 7)])
def test_bilinear_resize(device, old, new):
    network = network_of(
        lambda: helpers.bilinear_interp_layer(with_channels((2, 4, 5)), new[1], new[0])
    )
    down, across = (
        np.array([np.interp(np.linspace(0, a - 1, b), np.arange(a), row) for row in np.eye(a)])
        for a, b in zip(old, new, strict=True)
    )
    assert check_layer(network, lambda x: down.T @ x @ across, random_images(2, 2, *old)) == new


def test_rotate(device):
    network = network_of(lambda: helpers.rotate_layer(image_layer((2, 3, 5)), 3, 5))
    check_layer(network, lambda x: np.rot90(x, -1, (2, 3)), random_images(2, 2, 3, 5))


@pytest.mark.parametrize(("frame", "positions"), [((5, 8), (4, 3)), ((1, 1), (2, 1))])
def test_block_expand(device, frame, positions):
    def build():
        blocks = {"block_y": 2, "block_x": 4, "stride_y": 2, "stride_x": 3, "padding_y": 1}
        return helpers.block_expand_layer(image_layer((2, 5, 8)), num_channels=2, **blocks)

    def reference(images):
        padded = np.pad(images, [(0, 0), (0, 0), (1, 9), (0, 9)])
        steps = [padded[..., 2 * y :, 3 * x :][..., :2, :4] for y, x in np.ndindex(positions)]
        return np.stack(steps, 1).reshape(-1, 16)

    network, images = network_of(build), random_images(3, 2, *frame)
    check_layer(network, reference, images)
    starts = forward(network, images)[0].outputs[0].sequences.starts
    assert starts.tolist() == [index * np.prod(positions) for index in range(4)]
