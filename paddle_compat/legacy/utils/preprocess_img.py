"""`paddle.utils.preprocess_img`: from folders of pictures to batches of JPEGs and their mean."""

from __future__ import annotations

import io
import os
from typing import Any

import numpy as np

from paddle_compat.legacy.utils import preprocess_util
from paddle_compat.legacy.utils.image_util import crop_img, load_image, resize_image
from paddle_compat.legacy.utils.preprocess_util import Dataset, DatasetCreater, Label
from paddle_compat.python2 import finder
from paddle_compat.python2.runtime.strings import from_bytes

__all__ = ["DiskImage", "ImageClassificationDatasetCreater", "resize_image"]


class DiskImage:
    """A picture that is read on first use, with its shorter side scaled to `target_size`."""

    def __init__(self, path: str, target_size: int) -> None:
        self.path = path
        self.target_size = target_size
        self.img: Any = None

    def read_image(self) -> None:
        if self.img is None:
            image = load_image(self.path)
            if image.mode not in ("L", "RGB"):  # JPEG has no palette and no transparency
                image = image.convert("RGB")
            self.img = resize_image(image, self.target_size)

    def convert_to_array(self) -> np.ndarray:
        self.read_image()
        pixels = np.array(self.img)
        return pixels.transpose(2, 0, 1) if pixels.ndim == 3 else pixels

    def convert_to_paddle_format(self) -> Any:
        """The contents of a JPEG file."""
        self.read_image()
        file = io.BytesIO()
        self.img.save(file, "jpeg")
        return from_bytes(file.getvalue()) if finder.is_installed() else file.getvalue()


class ImageClassificationDatasetCreater(DatasetCreater):
    """For `train` and `test` folders that hold a folder of pictures for each label."""

    def __init__(self, data_path: str, target_size: int, color: bool = True) -> None:
        super().__init__(data_path)
        self.target_size = target_size
        self.color = color
        self.keys = ["images", "labels"]

    def create_dataset_from_dir(self, path: str) -> tuple[Dataset, dict[str, int]]:
        labels = preprocess_util.get_label_set_from_dir(path)
        samples = [
            (DiskImage(file, self.target_size), Label(label, name))
            for name, label in labels.items()
            for file in preprocess_util.list_images(os.path.join(path, name))
        ]
        if not samples:
            raise ValueError(f"{path} holds no folder with pictures in it")
        dataset = Dataset(samples, self.keys)
        dataset.uniform_permute()
        return dataset, labels

    def create_meta_file(self, data: Dataset) -> None:
        """Stores the mean of the pictures' centres, as `image_util.load_meta` reads it."""
        size = self.target_size
        total = sum(crop_img(image.convert_to_array(), size, self.color) for image, _ in data.data)
        meta = {
            "data_mean": np.ravel(total / len(data.data)).astype(np.int32),
            "image_size": size,
            "mean_image_size": size,
            "num_classes": self.num_classes,
            "color": self.color,
        }
        path = os.path.join(self.data_path, self.batch_dir_name, self.meta_filename)
        preprocess_util.save_file(meta, path)
