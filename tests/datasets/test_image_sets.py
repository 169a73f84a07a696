"""Folders and lists of images: real classes, numbered alike in all splits, and true pixels."""

import random

import numpy as np
import pytest
from PIL import Image

from paddle_compat.datasets import FormatError, read_dataset, read_train_test
from paddle_compat.datasets.images import open_image
from paddle_compat.legacy.v2.image import load_image
from support.data_files import samples_of, write, write_image

pytestmark = pytest.mark.filterwarnings("error")


def dot(path, value=0):
    return write_image(path, np.full((1, 1), value, np.uint8))


def labels_of(dataset):
    return [sample[1] if len(sample) > 1 else None for sample in dataset]


@pytest.fixture
def tiny(tmp_path):
    for name in ("n01", "n02"):
        dot(tmp_path / f"train/{name}/images/{name}_0.JPEG")
    dot(tmp_path / "val/images/val_0.JPEG")
    dot(tmp_path / "test/images/test_0.JPEG")
    return tmp_path


def test_a_folder_named_images_is_no_class(tiny):
    for train in (read_dataset(tiny), read_dataset(tiny / "train")):
        assert (train.label_names, labels_of(train)) == (["n01", "n02"], [0, 1])
    assert labels_of(read_dataset(tiny, split="validation")) == [None]
    assert labels_of(read_dataset(tiny / "test")) == [None]
    assert labels_of(read_dataset(tiny / "train/n01")) == [None]


def test_tiny_imagenet_with_its_text_files(tiny):
    write(tiny / "wnids.txt", "n01\nn02\n")
    write(tiny / "words.txt", "n01\tant\nn02\tbee\n")
    write(tiny / "train/n01/n01_boxes.txt", "n01_0.JPEG\t0\t10\t63\t58\n")
    write(tiny / "val/val_annotations.txt", "val_0.JPEG\tn02\t0\t32\t44\t62\n")
    with pytest.warns(UserWarning, match=r"wnids\.txt.*n01_boxes\.txt"):
        assert labels_of(read_dataset(tiny)) == [0, 1]
    validation = read_dataset(tiny / "val")
    assert (validation.label_names, labels_of(validation)) == (["n01", "n02"], [1])


def test_a_split_read_by_its_own_path_keeps_the_numbers(tmp_path):
    for split, names in [("train", "ant bee fly"), ("val", "ant fly")]:
        files = [(dot(tmp_path / split / name / "x.png"), name) for name in names.split()]
        write(tmp_path / f"lists/{split}.txt", "".join(f"{f} {name}\n" for f, name in files))
    assert labels_of(read_dataset(tmp_path / "val")) == [0, 2]
    assert labels_of(read_dataset(tmp_path / "lists/val.txt")) == [0, 2]
    assert labels_of(read_dataset(tmp_path / "lists", split="val")) == [0, 2]


def test_a_link_to_a_split_keeps_the_numbers(tmp_path):
    for name in ("train/ant", "train/bee", "train/fly", "val/ant", "val/fly"):
        dot(tmp_path / "set" / name / "x.png")
    (tmp_path / "mine").symlink_to(tmp_path / "set/val")
    assert labels_of(read_dataset(tmp_path / "mine")) == [0, 2]


@pytest.mark.parametrize(
    ("train", "other", "given"),
    [
        ("train", "dev", "dev"),
        ("train_images", "test", "test/"),
        ("train2017", "val2017", "./val2017"),
        ("seg_train/seg_train", "seg_test/seg_test", "seg_test"),
        ("train/images", "val/images", "val/images"),
    ],
)
def test_splits_with_other_names_share_the_classes(tmp_path, monkeypatch, train, other, given):
    for name in (f"{train}/ant", f"{train}/bee", f"{train}/fly", f"{other}/ant", f"{other}/fly"):
        dot(tmp_path / name / "x.png")
    monkeypatch.chdir(tmp_path)
    assert labels_of(read_dataset(".")) == [0, 1, 2]
    assert labels_of(read_dataset(given)) == [0, 2]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("train", "test1"), [None]),
        (("train_images", "test_images"), [None]),
        (("test1", "test2"), [0, 1]),
        (("train", "test_tube"), [0, 1]),
    ],
)
def test_folders_of_loose_images_are_splits_or_classes(tmp_path, names, labels):
    for name in names:
        dot(tmp_path / name / "x.png")
    assert labels_of(read_dataset(tmp_path)) == labels


@pytest.mark.parametrize("name", ["test_list.csv", "my_test.txt"])
def test_lists_with_unlike_names_share_the_classes(tmp_path, name):
    dot(tmp_path / "x.png")
    write(tmp_path / "train.txt", "x.png ant\nx.png bee\nx.png fly\n")
    write(tmp_path / name, "x.png,ant\nx.png,fly\n")
    assert labels_of(read_train_test(tmp_path)[1]) == [0, 2]


def test_a_placeholder_in_the_test_list_is_no_class(tmp_path):
    dot(tmp_path / "x.png")
    assert read_dataset(write(tmp_path / "test.txt", "x.png ?\n")).label_names == ["?"]
    assert labels_of(read_dataset(write(tmp_path / "train.txt", "x.png a\nx.png b\n"))) == [0, 1]
    with pytest.warns(UserWarning, match="no class of the training split"):
        assert labels_of(read_dataset(f"{tmp_path}/", split="test")) == [None]


def test_a_lone_unknown_folder_is_no_class(tmp_path):
    for name in ("train/cat", "train/dog", "test/any"):
        dot(tmp_path / name / "x.png")
    assert read_dataset(tmp_path).label_names == ["cat", "dog"]
    with pytest.warns(UserWarning, match="any is no class"):
        assert labels_of(read_dataset(tmp_path, split="test")) == [None]


def test_spellings_that_differ_between_splits(tmp_path):
    for name in ("train/cafe\u0301", "train/dog", "test/café", "test/dog"):
        dot(tmp_path / name / "x.png")
    assert list(map(labels_of, read_train_test(tmp_path))) == [[0, 1], [0, 1]]
    (tmp_path / "test/dog").rename(tmp_path / "test/Dog")
    with pytest.raises(FormatError, match="one class or two"):
        read_dataset(tmp_path)


def test_files_that_are_left_out_are_named(tmp_path):
    for name in ("a/1.png", "b/1.png"):
        dot(tmp_path / name)
    write(tmp_path / "b/2.heic", b"?")
    (tmp_path / "a/more").symlink_to(tmp_path / "b")
    with pytest.warns(UserWarning, match=r"a/more, .*b/2\.heic"):
        assert len(read_dataset(tmp_path)) == 2
    with pytest.warns(UserWarning, match=r"line 1: left out 'b/2\.heic b'"):
        read_dataset(write(tmp_path / "list.txt", "b/2.heic b\na/1.png a\n"))


def test_a_list_in_another_encoding(tmp_path):
    dot(tmp_path / "a.png")
    dot(tmp_path / "猫.png".encode("gbk").decode(errors="surrogateescape"))
    path = write(tmp_path / "list.txt", "a.png 狗\n猫.png 猫\n".encode("gbk"))
    assert read_dataset(path, encoding="gbk").label_names == ["狗", "猫"]
    with pytest.warns(UserWarning, match="encoding="):
        assert len(read_dataset(path)) == 2


def test_a_number_among_words_is_no_class_number(tmp_path):
    dot(tmp_path / "a.png")
    with pytest.raises(FormatError, match="line 2"):
        read_dataset(write(tmp_path / "list.txt", "a.png cat\na.png 0\n"))


@pytest.mark.parametrize("rest", ["1 2", "cat 0 10 63 58", "cat\t7", "mask.png"])
def test_boxes_and_masks_are_no_classes(tmp_path, rest):
    dot(tmp_path / "a.png")
    with pytest.raises(FormatError, match="line 1: expected a class"):
        read_dataset(write(tmp_path / "list.txt", f"a.png {rest}\n"))


def test_images_beside_masks_are_classes_only_with_a_warning(tmp_path):
    for name in ("images", "masks"):
        dot(tmp_path / "train" / name / "x.png")
    with pytest.warns(UserWarning, match="images was read as a class"):
        read_dataset(tmp_path)


def test_a_photograph_is_turned_upright(tmp_path):
    pixels = np.zeros((8, 16, 3), np.uint8)
    pixels[:, :8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "x.jpg", exif=exif)
    upright = load_image(tmp_path / "x.jpg")
    assert upright.shape == (16, 8, 3)
    assert upright[0].min() > 200 > 50 > upright[-1].max()


@pytest.mark.parametrize("values", [np.float32([[0, 0.3, 1]]), np.int32([[0, 300, 100_000]])])
def test_pixels_without_a_range_are_refused(tmp_path, values):
    Image.fromarray(values).save(tmp_path / "x.tif")
    with pytest.raises(FormatError, match="no fixed range"):
        open_image(tmp_path / "x.tif")
    Image.fromarray(np.array([[0, 7, 255]], values.dtype)).save(tmp_path / "x.tif")
    assert open_image(tmp_path / "x.tif", "L").ravel().tolist() == [0, 7, 255]


def test_what_bytes_cannot_hold_gets_a_warning(tmp_path):
    stroke = np.zeros((1, 2, 4), np.uint8)
    stroke[0, 1, 3] = 255
    write_image(tmp_path / "x.png", stroke)
    with pytest.warns(UserWarning, match="transparency is dropped; mode='RGBA'"):
        list(read_dataset(tmp_path))
    assert samples_of(read_dataset(tmp_path, mode="RGBA")) == [([0] * 7 + [255],)]
    with pytest.warns(UserWarning, match="16-bit"):
        open_image(write_image(tmp_path / "x.png", np.uint16([[0, 200]])))
    frames = [Image.new("L", (1, 1), value) for value in (0, 9)]
    frames[0].save(tmp_path / "x.tif", save_all=True, append_images=frames[1:])
    with pytest.warns(UserWarning, match="first frame"):
        open_image(tmp_path / "x.tif")


def test_random_layouts_give_each_image_its_own_class(tmp_path):
    rng = random.Random(0)
    for case in range(40):
        root = tmp_path / str(case) / rng.choice(["", "set"])
        classes = sorted(rng.sample(["ant", "bee", "car", "dog", "elk"], rng.randint(2, 4)))
        inner, around = rng.choice([("", ""), ("images", ""), ("", "images"), ("a", "")])
        splits = {rng.choice(["train", "Training", "seg_train"]): classes}
        splits[rng.choice(["val", "valid"])] = sorted(rng.sample(classes, rng.randint(1, 2)))
        for folder, names in splits.items():
            for name in names:
                dot(root / folder / around / name / inner / "x.png", classes.index(name))
        for split, (folder, names) in zip([None, "val"], splits.items(), strict=True):
            expected = [([classes.index(name)], classes.index(name)) for name in names]
            assert samples_of(read_dataset(tmp_path / str(case), split=split)) == expected, root
            if folder != "seg_train" and "seg_train" not in splits:
                assert samples_of(read_dataset(root / folder)) == expected, root
