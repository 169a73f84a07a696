"""cuda-convnet's matrices as `Arguments`, and as a reader."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_compat.providers._checks import class_ids, matrix, real_array, whole
from paddle_compat.providers._slots import DeviceName, Reader, arguments_of
from paddle_compat.providers.convnet import minibatch
from paddle_compat.providers.convnet.minibatch import Data

if TYPE_CHECKING:
    from paddle_compat._native import Arguments


def to_arguments(
    data: Any, id_slots: Iterable[int] | None = None, *, device: DeviceName = None
) -> Arguments:
    """Matrix `i` of a `Data` or a list, transposed, in slot `i`.

    Those in `id_slots` become ids. By default that is matrix 1, if there is one.
    """
    if isinstance(data, dict):
        raise ValueError(
            "a dict does not say whether its cases are rows or columns; "
            "pass a list of (dim, cases) matrices, or use iter_arguments(provider)"
        )
    return arguments_of(_slots(data, id_slots), device)


def iter_arguments(
    provider: Any,
    batch_size: int | None = None,
    id_slots: Iterable[int] | None = None,
    *,
    device: DeviceName = None,
) -> Iterator[Arguments]:
    """One pass over either kind of provider, or over a `Data`.

    `batch_size` defaults to a minibatch provider's own, and otherwise to a whole file. A batch
    never spans files.
    """
    if batch_size is not None:
        batch_size = whole("batch_size", batch_size, 1)
    elif isinstance(provider, minibatch.DataProvider):
        batch_size = provider.getMinibatchSize()
    return _cut(_one_pass(provider, _listed(id_slots)), batch_size, device)


def reader(provider: Any, id_slots: Iterable[int] | None = None) -> Reader:
    """A reader for `Feeder`, whose samples have one field for each matrix."""
    chosen = _listed(id_slots)
    return Reader(lambda: _one_pass(provider, chosen))


def _listed(id_slots: Iterable[int] | None) -> list[int] | None:
    return None if id_slots is None else list(id_slots)


def _cut(
    batches: Iterable[list[np.ndarray]], batch_size: int | None, device: DeviceName
) -> Iterator[Arguments]:
    for slots in batches:
        cases = len(slots[0])
        step = batch_size or cases
        for start in range(0, cases, step):
            yield arguments_of([slot[start : start + step] for slot in slots], device)


def _one_pass(provider: Any, id_slots: list[int] | None) -> Iterator[list[np.ndarray]]:
    if isinstance(provider, minibatch.DataProvider):
        yield _slots(provider._require_data(), id_slots)
    elif isinstance(provider, Data | list | tuple):
        yield _slots(provider, id_slots)
    else:
        # One turn of the cycle gives every batch once, wherever it starts.
        for _ in range(len(provider.batch_range)):
            payload = provider.get_next_batch()[2]
            if isinstance(payload, dict):
                payload = _in_columns(payload, provider)
            yield _slots(payload, id_slots)


def _in_columns(batch: dict[Any, Any], provider: Any) -> list[np.ndarray]:
    data = matrix("data", batch["data"])
    if data.shape[1] == provider.get_data_dims():
        data = data.T
    if "labels" not in batch:
        return [data]
    labels = np.atleast_2d(real_array("labels", batch["labels"]))
    return [data, labels if labels.shape[1] == data.shape[1] else labels.T]


def _slots(data: Any, id_slots: Iterable[int] | None) -> list[np.ndarray]:
    matrices = (data if isinstance(data, Data) else Data(data)).getData()
    ids = {1} & set(range(len(matrices))) if id_slots is None else set(id_slots)
    for index in ids:
        if index not in range(len(matrices)):
            raise IndexError(f"id_slots has {index}, but there are {len(matrices)} matrices")
        if len(matrices[index]) != 1:
            raise ValueError(
                f"matrix {index} has {len(matrices[index])} rows, so it cannot be ids; "
                "leave it out of id_slots"
            )
    return [
        class_ids(f"matrix {index}", values) if index in ids else values.T
        for index, values in enumerate(matrices)
    ]
