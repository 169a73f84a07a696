"""ImageNet as fastnet kept it: `n<synid>/n<synid>_*.jpg`, each 256 x 256."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from paddle_compat.datasets import crops, images, listing, pickled
from paddle_compat.datasets.source import FormatError, PathLike
from paddle_compat.providers import _batch_folder as folder
from paddle_compat.providers._checks import Seed, whole
from paddle_compat.providers.fastnet._chunks import BatchData, DataProvider

_STORED_SIDE = 256
_STORED_BORDER = 16
_TEN_VIEW_CHUNK = 12
_CLASS_FOLDER = re.compile(r"n\d+")
_IMAGE_FILE = re.compile(r"n(\d+)_.*\.jpe?g", re.IGNORECASE)
# What assigning 1 to 10 to `multiview` selects: the centre, then the corners, then their mirrors.
_NUMBERED_VIEWS = [crops.TEN_VIEWS[index] for index in (2, 0, 1, 3, 4, 7, 5, 6, 8, 9)]


class ImageNetDataProvider(DataProvider):
    """Chunks of about `batch_size` images, cropped at random or, with `multiview`, ten ways.

    `batch_range` selects positions within each class's sorted files, and `category_range` labels.
    `scale` divides the sides of the images and of the border.
    """

    def __init__(
        self,
        data_dir: PathLike,
        batch_range: Iterable[int] | None = None,
        multiview: bool = False,
        category_range: Iterable[int] | None = None,
        scale: int = 1,
        batch_size: int = 1024,
        *,
        rng: Seed = None,
    ) -> None:
        scale = whole("scale", scale, 1)
        if scale > _STORED_SIDE:
            raise ValueError(f"scale must be at most {_STORED_SIDE}, not {scale}")
        self.img_size = _STORED_SIDE // scale
        self.border_size = _STORED_BORDER // scale
        self.inner_size = self.img_size - 2 * self.border_size
        self._batch_size = whole("batch_size", batch_size, 1)
        self._multiview: bool | int = bool(multiview)
        self._category_range = None if category_range is None else list(category_range)
        self.images: list[str] = []
        self._labels: dict[str, int] = {}
        super().__init__(data_dir, batch_range, rng=rng)
        self.data_mean = self._read_mean()

    @property
    def multiview(self) -> bool | int:
        """True gives ten views. A number from 1 to 10 gives that one view, in a fixed order."""
        return self._multiview

    @multiview.setter
    def multiview(self, mode: bool | int) -> None:
        mode = bool(mode) if isinstance(mode, bool | np.bool_) else whole("multiview", mode, 0)
        if mode > len(_NUMBERED_VIEWS):
            raise ValueError(f"multiview must be a view from 1 to 10, or 0 for none, not {mode}")
        self._multiview = mode
        if self.curr_batch_index == 0:
            self._plan_epoch()

    @property
    def num_view(self) -> int:
        """How many views of each case are served."""
        return len(crops.TEN_VIEWS) if self._multiview is True else 1

    @property
    def batch_size(self) -> int:
        """How many images make a chunk."""
        return _TEN_VIEW_CHUNK if self._multiview is True else self._batch_size

    def get_batch_num(self) -> int:
        return len(self.batches)

    def del_batch(self, batch: int) -> None:
        """Never serve the images of this epoch's chunk number `batch` again."""
        self._check_removable(batch, list(range(len(self.batches))))
        dropped = set(self.batches.pop(batch))
        self.images = [path for path in self.images if path not in dropped]
        self.curr_batch_index -= batch < self.curr_batch_index

    def get_next_batch(self) -> BatchData:
        number = self.get_next_index()
        paths = self.batches[number]
        pixels = np.stack([self._read_image(path) for path in paths])
        cases = np.moveaxis(pixels, 0, 3)
        if not self._multiview:
            data = crops.random_crops(cases, self.border_size, self._rng, self.data_mean)
        else:
            is_ten = self._multiview is True
            views = crops.TEN_VIEWS if is_ten else [_NUMBERED_VIEWS[self._multiview - 1]]
            data = crops.fixed_crops(cases, self.border_size, views, self.data_mean)
        return self._chunk(data, np.array([self._labels[path] for path in paths], np.int32))

    def _has_meta(self) -> bool:
        return True

    def _find_batches(self) -> Iterable[int]:
        return range(max(map(len, self._files_by_class()), default=0))

    def _chunk_at(self, position: int) -> int:
        return position

    def _plan_epoch(self) -> None:
        if not self.images:
            self._list_images()
        order = np.arange(len(self.images))
        if self._multiview is True or not self._multiview:
            self._rng.shuffle(order)
        parts = np.array_split(order, -(-len(order) // self.batch_size))
        self.batches = [[self.images[index] for index in part] for part in parts]

    def _files_by_class(self) -> list[list[str]]:
        root = os.fspath(self.data_dir)
        if self._category_range is None:
            entries = listing.visible_entries(root)
            names = [e.name for e in entries if e.is_dir() and _CLASS_FOLDER.fullmatch(e.name)]
        else:
            names = [f"n{self._look_up('label_to_synid', label)}" for label in self._category_range]
        return [
            [
                entry.path
                for entry in listing.visible_entries(os.path.join(root, name))
                if _IMAGE_FILE.fullmatch(entry.name)
            ]
            for name in dict.fromkeys(names)
        ]

    def _list_images(self) -> None:
        positions = set(self.batch_range)
        for files in self._files_by_class():
            self.images += [path for position, path in enumerate(files) if position in positions]
        if not self.images:
            raise ValueError(f"{self.data_dir}: no n<synid>/n<synid>_*.jpg file is selected")
        for path in self.images:
            synid = os.path.basename(path)[1:].partition("_")[0]
            self._labels[path] = whole(
                f"the label of {path}", self._look_up("synid_to_label", synid)
            )

    def _look_up(self, table: str, key: Any) -> Any:
        try:
            return self.batch_meta[table][key]
        except (LookupError, TypeError):
            raise FormatError(f"{self.meta_file}: {table!r} has no entry {key!r}") from None

    def _read_mean(self) -> np.ndarray:
        name, stored, key = self.meta_file, self.batch_meta, "data_mean"
        if key not in stored:
            name = os.path.join(self.data_dir, "image-mean.pickle")
            stored, key = pickled.load_dict(name), "data"
        mean = folder.mean_image(name, stored, key, (3, _STORED_SIDE, _STORED_SIDE))
        return self._planar(mean.transpose(1, 2, 0)).reshape(-1, 1)

    def _read_image(self, path: str) -> np.ndarray:
        image = images.open_image(path)
        if image.shape[:2] != (_STORED_SIDE, _STORED_SIDE):
            raise FormatError(
                f"{path}: expected 256 x 256 pixels, found {image.shape[0]} x {image.shape[1]}"
            )
        return self._planar(image)

    def _planar(self, image: np.ndarray) -> np.ndarray:
        resized = images.resize(image, self.img_size, self.img_size)
        return np.ascontiguousarray(resized.transpose(2, 0, 1))
