import io
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest

Image = pytest.importorskip("PIL.Image")

from paddle_compat.legacy.utils import image_util  # noqa: E402
from paddle_compat.legacy.v2 import image  # noqa: E402

PICTURE = np.arange(6 * 8 * 3, dtype=np.uint8).reshape(6, 8, 3)


@pytest.fixture
def png(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def test_images_load_in_blue_green_red_order_from_any_kind_of_string(png):
    content = png.read_bytes()
    np.testing.assert_array_equal(image.load_image(str(png)), PICTURE[:, :, ::-1])
    for data in (content, bytearray(content), content.decode("ascii", "surrogateescape")):
        np.testing.assert_array_equal(image.load_image_bytes(data), PICTURE[:, :, ::-1])
        np.testing.assert_array_equal(image_util.decode_jpeg(data), PICTURE.transpose(2, 0, 1))
    assert image.load_image(png, is_color=False).shape == (6, 8)


def test_resize_short_gives_what_opencv_gave():
    pixels = np.array([[0, 200, 40], [255, 10, 90]], np.uint8)
    expected = [[0, 220, 35], [58, 157, 51], [197, 53, 79], [255, 0, 95]]
    np.testing.assert_array_equal(image.resize_short(pixels, 3), expected)


def test_simple_transform_crops_the_centre_and_subtracts_the_mean():
    square = PICTURE[:, :6]
    result = image.simple_transform(square, 6, 2, is_train=False, mean=[1, 2, 3])
    assert result.dtype == np.float32
    np.testing.assert_array_equal(result, (square[2:4, 2:4] - [1, 2, 3]).transpose(2, 0, 1))


def test_training_crops_reach_every_place_and_both_directions():
    square = PICTURE[:3, :3]
    np.random.seed(0)
    crops = [image.simple_transform(square, 3, 2, is_train=True) for _ in range(100)]
    assert len({crop.tobytes() for crop in crops}) == 8
    planar = square.transpose(2, 0, 1)
    others = [image_util.crop_img(planar, 2, test=False).astype(np.float32) for _ in range(100)]
    assert {crop.tobytes() for crop in others} == {crop.tobytes() for crop in crops}


def test_a_crop_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="7 x 7 crop does not fit in 6 x 8"):
        image.center_crop(PICTURE, 7)


def test_batches_from_a_tar(tmp_path, png):
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        for name in "abcd":
            archive.add(png, name)
    listing = image.batch_images_from_tar(
        str(tmp_path / "all.tar"), "x", {"a": 1, "c": 2, "d": 3}, 2
    )
    batches = [pickle.loads(Path(line).read_bytes()) for line in Path(listing).read_text().split()]
    assert [batch["label"] for batch in batches] == [[1, 2], [3]]
    assert batches[1]["data"] == [png.read_bytes()]


def test_a_small_image_is_centred_on_zeros():
    result = image_util.preprocess_img(np.ones((1, 2)), 0.5, 3, is_train=False, color=False)
    assert result.tolist() == [-0.5, -0.5, -0.5, 0.5, 0.5, -0.5, -0.5, -0.5, -0.5]


def test_oversample_gives_corners_then_centre_then_their_mirrors():
    crops = image_util.oversample([PICTURE, PICTURE + 1], (3, 4))
    assert (crops.shape, crops.dtype) == ((20, 3, 4, 3), np.float32)
    for view, (top, left) in enumerate([(0, 0), (0, 4), (3, 0), (3, 4), (1, 2)]):
        window = PICTURE[top : top + 3, left : left + 4]
        np.testing.assert_array_equal(crops[view], window)
        np.testing.assert_array_equal(crops[15 + view], window[:, ::-1] + 1)


@pytest.mark.parametrize("save", [np.savez, lambda file, **meta: pickle.dump(meta, file, 2)])
def test_load_meta_crops_the_mean(tmp_path, save):
    mean = np.arange(48.0)
    with open(tmp_path / "batches.meta", "wb") as file:
        save(file, data_mean=mean)
    centre = image_util.load_meta(tmp_path / "batches.meta", 4, 2)
    np.testing.assert_array_equal(centre, mean.reshape(3, 4, 4)[:, 1:3, 1:3])
    with pytest.raises(ValueError, match="48 values"):
        image_util.load_meta(tmp_path / "batches.meta", 5, 2)


def test_resize_image_and_the_transformer(png):
    assert image_util.resize_image(image_util.load_image(io.BytesIO(png.read_bytes())), 9).size == (
        12,
        9,
    )
    transformer = image_util.ImageTransformer((2, 0, 1), (2, 1, 0), np.array([1, 2, 3]))
    expected = (PICTURE[:, :, ::-1] - [1, 2, 3]).transpose(2, 0, 1)
    np.testing.assert_array_equal(transformer.transformer(PICTURE.astype(float)), expected)
