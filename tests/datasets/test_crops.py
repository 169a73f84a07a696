import numpy as np
import pytest

from paddle_compat.datasets import crops
from support.data_files import example_v, random_bytes


def test_example_v():
    data, mean = example_v()
    views = crops.fixed_crops(data.reshape(3, 32, 32, 2), 4, crops.TEN_VIEWS, mean)
    assert (views.shape, views.dtype) == ((1728, 20), np.float32)
    assert views.sum(dtype=float) == 3736276
    assert views[0, 0::2].tolist() == [-4, 4, 128, 1, 9, 19, 27, 151, 24, 32]
    assert (views[0, 1::2] - views[0, 0::2]).tolist() == [7] * 10


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("cases", [0, 1, 300])
def test_each_case_from_its_own_place(dtype, order, cases):
    rng = np.random.default_rng(1)
    images = np.array(random_bytes(2, 40, 33, cases), dtype, order=order)
    mean = rng.random((2, 40, 33), np.float32)
    tops, lefts, mirrors = rng.integers([36, 27, 2], size=(cases, 3)).T
    cropped = crops.crop(images, tops, lefts, mirrors, 5, 7, mean)
    assert cropped.shape == (70, cases)
    for case, (top, left, mirror) in enumerate(zip(tops, lefts, mirrors, strict=True)):
        window = images[:, top : top + 5, left : left + 7, case].astype(np.float32)
        wanted = (window[:, :, ::-1] if mirror else window) - mean[:, 17:22, 13:20]
        assert (cropped[:, case] == wanted.ravel()).all()


def test_random_places_are_uniform_and_reach_both_ends():
    images = np.arange(16).reshape(1, 4, 4, 1).repeat(18_000, axis=3)
    cropped = crops.random_crops(images, 1, np.random.default_rng(0))
    places, counts = np.unique(cropped[:2], axis=1, return_counts=True)
    assert places.shape[1] == 3 * 3 * 2
    assert abs(counts - 1000).max() < 130


@pytest.mark.parametrize(("tops", "lefts"), [(-1, 0), (0, 3), ([0, 3], [0, 0]), ([0] * 3, 0)])
def test_places_are_checked(tops, lefts):
    with pytest.raises(ValueError, match=r"outside|2 cases"):
        crops.crop(random_bytes(1, 4, 4, 2), tops, lefts, False, 2, 2)


@pytest.mark.parametrize("kernel", ["crop_bytes", "crop_floats"])
def test_the_kernels_agree_on_every_device(device, kernel):
    plane = np.arange(12, dtype=np.uint8)  # 2 x 3 pixels of 2 cases
    stored = plane.view(np.int32) if kernel == "crop_bytes" else plane.astype(np.float32)
    out = device.empty(2, 2)
    corners, steps, mean = map(device.from_host, ([0, 11], [2, -2], [0.5, 0.0]))
    launch = getattr(device.kernels, kernel)
    launch(2, 2, out, 2, device.from_host(stored), 6, 2, corners, steps, mean)
    assert out.read().tolist() == [[-0.5, 10.5], [2, 9]]
