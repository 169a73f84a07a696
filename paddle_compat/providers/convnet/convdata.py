"""The providers whose payload is `[data, labels]`, with one case in each column."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.datasets import crops
from paddle_compat.datasets.pickled import CIFAR_SHAPE
from paddle_compat.providers import _batch_folder as folder
from paddle_compat.providers._checks import matrix, whole
from paddle_compat.providers.convnet.data import (
    DataProvider,
    LabeledDummyDataProvider,
    LabeledMemoryDataProvider,
)

__all__ = ["CIFARDataProvider", "CroppedCIFARDataProvider", "DummyConvNetDataProvider"]


class CIFARDataProvider(LabeledMemoryDataProvider):
    """`[data - mean, labels]`, of shapes `(3072, n)` and `(1, n)`."""

    _CASE_AXIS = 1
    num_colors = 3
    img_size = 32
    inner_size = 32

    def _configure(self) -> None:
        self.data_mean = folder.cifar_mean(self.data_dir, self.batch_meta)

    def _preload(self, batchnum: int) -> Any:
        # The pixels stay bytes until they are served, which takes a quarter of the memory.
        batch = self.get_batch(batchnum)
        data, labels = folder.cifar_cases(self.get_data_file_name(batchnum), batch)
        return {**batch, "data": data, "labels": labels.astype(np.float32).reshape(1, -1)}

    def _payload(self) -> Any:
        batch = self.data_dic[self.batch_idx]
        data = np.subtract(batch["data"], self.data_mean, dtype=np.float32, order="C")
        return [data, batch["labels"].copy()]

    def get_data_dims(self, idx: int = 0) -> int:
        return _rows_of_matrix(idx, self.num_colors * self.inner_size**2)

    def get_plottable_data(self, data: ArrayLike) -> np.ndarray:
        """Served data as `(n, side, side, 3)` pictures, with the mean put back, from 0 to 1."""
        side = self.inner_size
        cases = matrix("data", data)
        if len(cases) != self.get_data_dims():
            raise ValueError(f"data must have {self.get_data_dims()} rows, not {len(cases)}")
        mean = crops.centre_of(self.data_mean.reshape(CIFAR_SHAPE), side, side)
        planar = cases.reshape(*mean.shape, cases.shape[1]) + mean[..., None]
        return np.ascontiguousarray(planar.transpose(3, 1, 2, 0)) / np.float32(255)


class CroppedCIFARDataProvider(CIFARDataProvider):
    """Random crops for training. For testing, the centre, or ten views with `multiview_test`."""

    num_views = len(crops.TEN_VIEWS)

    def _configure(self) -> None:
        super()._configure()
        for key in ("crop_border", "multiview_test"):
            if key not in self.dp_params:
                raise ValueError(f"dp_params needs an entry {key!r}")
        self.border_size = whole("crop_border", self.dp_params["crop_border"], 0)
        self.inner_size = self.img_size - 2 * self.border_size
        if self.inner_size < 1:
            raise ValueError(f"crop_border must be from 0 to 15, not {self.border_size}")
        self.multiview = bool(self.dp_params["multiview_test"] and self.test)
        self.data_mult = self.num_views if self.multiview else 1

    def _payload(self) -> Any:
        batch = self.data_dic[self.batch_idx]
        images = batch["data"].reshape(*CIFAR_SHAPE, -1)
        if self.test:
            views = crops.TEN_VIEWS if self.multiview else [crops.CENTRE]
            data = crops.fixed_crops(images, self.border_size, views, self.data_mean)
        else:
            data = crops.random_crops(images, self.border_size, self._rng, self.data_mean)
        return [data, np.tile(batch["labels"], self.data_mult)]


class DummyConvNetDataProvider(LabeledDummyDataProvider):
    """Noise and random labels, with the cases in columns."""

    def _payload(self) -> Any:
        batch = super()._payload()
        return [np.ascontiguousarray(batch[key].T) for key in ("data", "labels")]

    def get_data_dims(self, idx: int = 0) -> int:
        return _rows_of_matrix(idx, self.batch_meta["num_vis"])


def _rows_of_matrix(idx: int, dim: int) -> int:
    if idx not in (0, 1):
        raise IndexError(f"there is no matrix {idx}: the payload is [data, labels]")
    return dim if idx == 0 else 1


_register = DataProvider.register_data_provider
_register("cifar", "CIFAR", CIFARDataProvider)
_register("cifar-cropped", "Cropped CIFAR", CroppedCIFARDataProvider)
_register("dummy-cn-n", "Noise of n dimensions in columns, with labels", DummyConvNetDataProvider)
