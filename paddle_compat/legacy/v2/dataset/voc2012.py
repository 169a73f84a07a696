"""The segmentation task of PASCAL VOC 2012, by Everingham and others.

A sample is an image, `(height, width, 3)` in red-green-blue order, and the class of each pixel.
"""

from __future__ import annotations

import io
import os
import tarfile
from collections.abc import Iterator

import numpy as np

from paddle_compat.datasets.images import pillow
from paddle_compat.datasets.source import reporting_damage
from paddle_compat.legacy.v2 import _archives
from paddle_compat.legacy.v2.dataset import _files, common
from paddle_compat.legacy.v2.dataset.common import Reader

__all__ = ["test", "train", "val"]

VOC_URL = "http://host.robots.ox.ac.uk/pascal/VOC/voc2012/VOCtrainval_11-May-2012.tar"
VOC_MD5 = "6cd6e144f989b92b3379bac3b3de84fd"
SET_FILE = "VOCdevkit/VOC2012/ImageSets/Segmentation/{}.txt"
DATA_FILE = "VOCdevkit/VOC2012/JPEGImages/{}.jpg"
LABEL_FILE = "VOCdevkit/VOC2012/SegmentationClass/{}.png"
CACHE_DIR = "voc2012"


def reader_creator(filename: str, sub_name: str) -> Reader:
    """The images that the archive's list `sub_name` names, in the list's order."""

    def reader() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        with _archives.reporting_tar_damage(filename), tarfile.open(filename) as archive:
            members = {os.path.normpath(each.name): each for each in archive if each.isfile()}

            def read(name: str) -> bytes:
                if name not in members:
                    raise FileNotFoundError(f"{filename} holds no file {name}")
                return archive.extractfile(members[name]).read()  # type: ignore[union-attr]

            def pixels(name: str) -> np.ndarray:
                content = read(name)
                with reporting_damage(f"{filename}:{name}"):
                    # Not converted: the numbers in a label's palette are its classes.
                    return np.array(pillow().open(io.BytesIO(content)))

            for line in filter(None, _files.lines_of(read(SET_FILE.format(sub_name)))):
                stem = os.fsdecode(line)
                yield pixels(DATA_FILE.format(stem)), pixels(LABEL_FILE.format(stem))

    return reader


@common._fetcher
def fetch() -> str:
    return common._locate(VOC_URL, CACHE_DIR, VOC_MD5)


def train() -> Reader:
    """The list `trainval`. As in 0.11, it includes both `test` and `val`."""
    return reader_creator(fetch(), "trainval")


def test() -> Reader:
    """The list `train`."""
    return reader_creator(fetch(), "train")


def val() -> Reader:
    return reader_creator(fetch(), "val")
