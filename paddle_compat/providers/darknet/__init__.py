"""darknet's `data.c` of October 2014, and with `style="latest"` its last version's values.

Cases are in rows. There are no epochs: the caller steps the offset.
"""

from paddle_compat.providers.darknet._arguments import iter_arguments, reader, to_arguments
from paddle_compat.providers.darknet._data import (
    data,
    free_data,
    get_next_batch,
    get_random_batch,
    matrix,
    normalize_data_rows,
    randomize_data,
    scale_data_rows,
    split_data,
    translate_data_rows,
)
from paddle_compat.providers.darknet._images import (
    fill_truth,
    get_labels,
    get_paths,
    load_data_image_pathfile,
    load_data_image_pathfile_part,
    load_data_image_pathfile_random,
    load_data_image_paths,
    load_data_old,
    load_data_random,
)
from paddle_compat.providers.darknet._tables import (
    load_all_cifar10,
    load_categorical_data_csv,
    load_cifar10_data,
)

__all__ = [
    "data",
    "fill_truth",
    "free_data",
    "get_labels",
    "get_next_batch",
    "get_paths",
    "get_random_batch",
    "iter_arguments",
    "load_all_cifar10",
    "load_categorical_data_csv",
    "load_cifar10_data",
    "load_data_image_pathfile",
    "load_data_image_pathfile_part",
    "load_data_image_pathfile_random",
    "load_data_image_paths",
    "load_data_old",
    "load_data_random",
    "matrix",
    "normalize_data_rows",
    "randomize_data",
    "reader",
    "scale_data_rows",
    "split_data",
    "to_arguments",
    "translate_data_rows",
]
