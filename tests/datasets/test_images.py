import struct
import sys
import zlib

import numpy as np
import pytest

from paddle_compat.datasets import (
    FormatError,
    images,
    read_dataset,
    read_image_folder,
    read_image_list,
)
from support.data_files import memory_cap, random_bytes, samples_of, write, write_image

PIXELS = random_bytes(3, 2, 4, 3)
PLANAR = PIXELS.transpose(0, 3, 1, 2).reshape(3, -1).tolist()
EXPECTED = list(zip(PLANAR, [0, 0, 1], strict=True))
FILES = ["cat/2.png", "cat/10.PNG", "dog/a b,c.jpg"]


@pytest.fixture
def folder(tmp_path):
    for name, pixels in zip(FILES, PIXELS, strict=True):
        write_image(tmp_path / "train" / name, pixels)
    write(tmp_path / "train/cat/._2.png", b"left by macOS")
    write(tmp_path / "train/cat/Thumbs.db", b"left by Windows")
    return tmp_path / "train"


def test_a_folder_for_each_class(folder):
    dataset = read_dataset(folder)
    assert samples_of(dataset) == EXPECTED
    assert (len(dataset), dataset.shape, dataset.label_names) == (3, (3, 2, 4), ["cat", "dog"])
    mixed = samples_of(read_image_folder(folder, seed=0))
    assert mixed != EXPECTED
    assert sorted(mixed) == sorted(EXPECTED)
    assert samples_of(read_dataset(folder / "cat")) == [(PLANAR[0],), (PLANAR[1],)]


def test_a_class_keeps_its_number_in_every_split(folder):
    write_image(folder.parent / "val/dog/x.png", PIXELS[0])
    assert samples_of(read_dataset(folder.parent)) == EXPECTED
    assert samples_of(read_dataset(folder.parent, split="validation")) == [(PLANAR[0], 1)]


def test_train_can_be_a_class(tmp_path):
    for name in ("car", "train"):
        write_image(tmp_path / name / "x.png", PIXELS[0, :, :, 0])
    dataset = read_dataset(tmp_path)
    assert (dataset.label_names, dataset.shape) == (["car", "train"], (1, 2, 4))


@pytest.mark.parametrize(
    "text",
    [
        "{} 0\n{} 0\n{} 1",
        "\ufeffMy list\r\n\r\nfile\tlabel\r\n{}\t0\r\n{}\t0\r\n{}\t1\r\n",
        'filename,label\n{},cat\n{},cat\n"{}",dog\n',
        "0;{}\n0;{}\n;\n1;{}\n",
    ],
)
@pytest.mark.parametrize("slash", ["/", "\\"])
def test_lists(folder, text, slash):
    path = write(folder / "list.txt", text.format(*FILES).replace("/", slash))
    assert samples_of(read_dataset(path)) == EXPECTED


def test_a_list_of_paths_alone_from_another_root(folder):
    path = write(folder.parent / "list.txt", "\n".join(FILES))
    assert samples_of(read_image_list(path, root=folder)) == [(row,) for row in PLANAR]


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("cat/2.png 0\ncat/3.png 0", FileNotFoundError, "line 2: there is no image .*3.png"),
        ("cat/2.png 0\ncat/2.png", FormatError, "line 2: expected a class number"),
        ("cat/2.png 0\ncat/2.png 1.5", FormatError, "line 2: .*'1.5'"),
        ("cat/2.pgn 0\ncat/2.png 0", FormatError, "line 1: expected an image's path"),
        ("cat/2.png,0,x\ncat/2.png,0", FormatError, "line 1: .*at most one label"),
        ("cat/2.png cat\ncat/2.png Cat", FormatError, "line 2: .*one class or two"),
        ("", FormatError, "no images"),
    ],
)
def test_bad_lists(folder, text, error, message):
    with pytest.raises(error, match=f"list.txt.*{message}"):
        read_image_list(write(folder / "list.txt", text))


def test_mixed_sizes_need_a_size(folder):
    write_image(folder / "dog/z.png", np.full((9, 9), 77, np.uint8))
    with pytest.raises(FormatError, match=r"z.png: expected 2 x 4 .* found 9 x 9; pass size="):
        list(read_image_folder(folder))
    assert samples_of(read_image_folder(folder, size=(2, 4))) == [*EXPECTED, ([77] * 24, 1)]


def test_sixteen_bits_are_scaled(tmp_path):
    path = write_image(tmp_path / "x.png", np.array([[0, 0x8000, 0xFFFF]], np.uint16))
    assert images.open_image(path.read_bytes(), "L").ravel().tolist() == [0, 128, 255]


def test_unreadable_images(tmp_path):
    png = write_image(tmp_path / "x.png", random_bytes(30, 30)).read_bytes()
    header = b"IHDR" + struct.pack(">II", 9000, 9000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    cases = [
        (png[:200], "truncated"),
        (b"<html>", "HTML"),
        (b"%!PS", "not an image"),
        (huge, "limit"),
    ]
    for content, message in cases:
        with memory_cap(16), pytest.raises(OSError, match=f"x.png.*{message}"):
            images.open_image(write(tmp_path / "x.png", content))


def test_without_pillow_the_error_names_the_extra(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(ImportError, match=r"paddle-compat\[images\]"):
        read_image_folder(folder)
