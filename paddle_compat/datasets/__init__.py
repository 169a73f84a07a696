"""Readers for the data files that people have. Each returns a `Dataset`, which `Feeder` takes."""

from paddle_compat.datasets.cifar import read_cifar
from paddle_compat.datasets.csv_table import read_csv
from paddle_compat.datasets.dataset import Dataset, from_arrays
from paddle_compat.datasets.detect import read_dataset, read_train_test
from paddle_compat.datasets.digits import read_digits
from paddle_compat.datasets.idx import read_idx
from paddle_compat.datasets.image_folder import read_image_folder
from paddle_compat.datasets.image_list import read_image_list
from paddle_compat.datasets.npy import read_npy
from paddle_compat.datasets.pickled import read_pickle
from paddle_compat.datasets.source import FormatError

__all__ = [
    "Dataset",
    "FormatError",
    "from_arrays",
    "read_cifar",
    "read_csv",
    "read_dataset",
    "read_digits",
    "read_idx",
    "read_image_folder",
    "read_image_list",
    "read_npy",
    "read_pickle",
    "read_train_test",
]
