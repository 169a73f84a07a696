"""`paddle.utils.preprocess_util`: from a folder for each label to pickled batches."""

from __future__ import annotations

import collections
import math
import os
import pickle
import random
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from paddle_compat.python2 import finder
from paddle_compat.python2.runtime.strings import to_byte_string, to_bytes
from paddle_compat.python2.stdlib import pickles

# The modules were handed on by `import *`, and programs count on them.
__all__ = [
    "DataBatcher",
    "Dataset",
    "DatasetCreater",
    "Label",
    "collections",
    "exclude_pattern",
    "get_label_set_from_dir",
    "list_dirs",
    "list_files",
    "list_images",
    "math",
    "os",
    "pickle",
    "random",
    "save_file",
    "save_list",
]


def save_file(data: Any, filename: str) -> None:
    Path(filename).write_bytes(to_bytes(pickles.dumps(data, protocol=-1)))


def save_list(l: Iterable[str], outfile: str) -> None:  # noqa: E741
    Path(outfile).write_bytes(b"\n".join(map(os.fsencode, l)))


def exclude_pattern(f: str) -> bool:
    """Whether a name is that of a hidden file or of an editor's backup."""
    return f[:1] == "." or f[-1:] == "~"


def _paths_in(folder: str) -> list[str]:
    paths = [os.path.join(folder, name) for name in os.listdir(folder) if not exclude_pattern(name)]
    if finder.is_installed():
        paths = list(map(to_byte_string, paths))
    return sorted(paths)


def list_dirs(path: str) -> list[str]:
    return list(filter(os.path.isdir, _paths_in(path)))


def list_files(path: str) -> list[str]:
    return list(filter(os.path.isfile, _paths_in(path)))


def list_images(path: str, exts: Collection[str] = ("jpg", "png", "bmp", "jpeg")) -> list[str]:
    return [file for file in list_files(path) if Path(file).suffix.removeprefix(".") in exts]


def get_label_set_from_dir(path: str) -> dict[str, int]:
    """An id for each folder's name, in sorted order."""
    return {os.path.basename(folder): label for label, folder in enumerate(list_dirs(path))}


class Label:
    def __init__(self, label: int, name: str) -> None:
        self.label = label
        self.name = name

    def convert_to_paddle_format(self) -> int:
        return int(self.label)


class Dataset:
    """Samples with one field for each of `keys`. A field has `convert_to_paddle_format`."""

    def __init__(self, data: list[Any], keys: list[str]) -> None:
        self.data = data
        self.keys = keys

    def check_valid(self) -> None:
        for number, sample in enumerate(self.data):
            if len(sample) != len(self.keys):
                raise ValueError(f"sample {number} has {len(sample)} fields, for keys {self.keys}")

    def permute(self, key_id: int | None, num_per_batch: int) -> None:
        if key_id is None:
            self.uniform_permute()
        else:
            self.permute_by_key(key_id, num_per_batch)

    def uniform_permute(self) -> None:
        random.shuffle(self.data)

    def permute_by_key(self, key_id: int, num_per_batch: int) -> None:
        """Let the labels in field `key_id` take turns, each with an equal share of a batch."""
        groups = collections.defaultdict(list)
        for sample in random.sample(self.data, len(self.data)):
            groups[sample[key_id].label].append(sample)
        share = math.ceil(num_per_batch / max(len(groups), 1))
        longest = max(map(len, groups.values()), default=0)
        self.data = []
        for start in range(0, longest, share):
            for group in groups.values():
                self.data += group[start : start + share]


class DataBatcher:
    """Writes the batch files of two data sets, a list of each one's files, and the label ids."""

    def __init__(self, train_data: Dataset, test_data: Dataset, label_set: dict[str, int]) -> None:
        if train_data.keys != test_data.keys:
            raise ValueError(f"the data sets' keys differ: {train_data.keys} and {test_data.keys}")
        self.train_data = train_data
        self.test_data = test_data
        self.label_set = label_set
        self.num_per_batch = 5000

    def create_batches_and_list(
        self, output_path: str, train_list_name: str, test_list_name: str, label_set_name: str
    ) -> None:
        save_file(self.label_set, os.path.join(output_path, label_set_name))
        # The training list comes last, since it marks the work as done.
        for data, prefix, list_name in (
            (self.test_data, "test_", test_list_name),
            (self.train_data, "train_", train_list_name),
        ):
            files = self.create_batches(data, output_path, prefix, self.num_per_batch)
            save_list(files, os.path.join(output_path, list_name))

    def create_batches(
        self, data: Dataset, output_path: str, prefix: str = "", num_data_per_batch: int = 5000
    ) -> list[str]:
        """Each file is a pickled dict with a list for each key. Returns the files' paths."""
        data.check_valid()
        files: list[str] = []
        for start in range(0, len(data.data), num_data_per_batch):
            samples = data.data[start : start + num_data_per_batch]
            columns = {
                key: [sample[field].convert_to_paddle_format() for sample in samples]
                for field, key in enumerate(data.keys)
            }
            files.append(os.path.join(output_path, f"{prefix}batch_{len(files):03d}"))
            save_file(columns, files[-1])
        return files


class DatasetCreater:
    """Turns `data_path/train` and `data_path/test` into `data_path/batches`.

    A subclass sets `keys`, and supplies `create_meta_file` and one of `create_dataset_from_...`.
    """

    keys: list[str]

    def __init__(self, data_path: str) -> None:
        self.data_path = data_path
        self.train_dir_name, self.train_list_name = "train", "train.list"
        self.test_dir_name, self.test_list_name = "test", "test.list"
        self.batch_dir_name = "batches"
        self.output_path = os.path.join(data_path, self.batch_dir_name)
        self.meta_filename = "batches.meta"
        self.label_set_name = "labels.pkl"
        self.num_per_batch = 50000
        self.permutate_key = "labels"
        self.overwrite = False
        self.from_list = False

    def create_meta_file(self, data: Dataset) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no create_meta_file")

    def create_dataset_from_list(self, path: str) -> tuple[Dataset, dict[str, int]]:
        raise NotImplementedError(f"{type(self).__name__} has no create_dataset_from_list")

    def create_dataset_from_dir(self, path: str) -> tuple[Dataset, dict[str, int]]:
        raise NotImplementedError(f"{type(self).__name__} has no create_dataset_from_dir")

    def create_dataset(self, path: str) -> tuple[Dataset, dict[str, int]]:
        read = self.create_dataset_from_list if self.from_list else self.create_dataset_from_dir
        return read(path)

    def create_batches(self) -> str:
        """Returns the folder of the batches. Earlier ones are kept, unless `overwrite` is set."""
        folder = os.path.join(self.data_path, self.batch_dir_name)
        if Path(folder, self.train_list_name).exists() and not self.overwrite:
            return folder
        train, labels = self.create_dataset(os.path.join(self.data_path, self.train_dir_name))
        test, test_labels = self.create_dataset(os.path.join(self.data_path, self.test_dir_name))
        if labels != test_labels:
            raise ValueError(f"the training labels are {labels}, but the test labels {test_labels}")
        self.num_classes = len(labels)
        train.permute(self.keys.index(self.permutate_key), self.num_per_batch)
        os.makedirs(folder, exist_ok=True)
        self.create_meta_file(train)
        batcher = DataBatcher(train, test, labels)
        batcher.num_per_batch = self.num_per_batch
        batcher.create_batches_and_list(
            self.output_path, self.train_list_name, self.test_list_name, self.label_set_name
        )
        return folder
