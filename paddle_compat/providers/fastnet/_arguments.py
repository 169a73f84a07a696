"""fastnet's batches as `Arguments`, and as a reader."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from paddle_compat.devices import get_device
from paddle_compat.providers._checks import class_ids, whole
from paddle_compat.providers._slots import DeviceName, Reader, arguments_of
from paddle_compat.providers.fastnet._chunks import BatchData
from paddle_compat.providers.fastnet._device import DeviceArray, copy_to_gpu
from paddle_compat.providers.fastnet._parallel import ParallelDataProvider, read_chunks

if TYPE_CHECKING:
    from paddle_compat._native import Arguments


def to_arguments(batch: BatchData, *, device: DeviceName = None) -> Arguments:
    """Slot 0 has one case a row, view after view, and slot 1 the labels, repeated for each view.

    By default a minibatch stays on its device, and a chunk goes where `--use_gpu` says.
    """
    data = batch.data
    if not isinstance(data, DeviceArray) or (device and get_device(device).name != data.device):
        data = copy_to_gpu(data, device=device)
    if len(data.shape) != 2:
        raise ValueError(f"the data must be (dim, cases), but has shape {data.shape}")
    dim, columns = data.shape
    labels = _label_of_each_column(batch.labels, columns)
    target = data._tensor.device
    rows = target.empty(columns, dim)
    target.kernels.cases_to_rows(columns, dim, rows, data._tensor, columns)
    return arguments_of([rows, labels], target)


def iter_arguments(provider: Any, batch_size: int) -> Iterator[Arguments]:
    """One epoch of minibatches. A provider that stands in mid-epoch is reset first."""
    return _epoch_of_arguments(provider, whole("batch_size", batch_size, 1))


def reader(provider: Any) -> Reader:
    """A reader of `(values, label)` for `Feeder`. Each pass is one epoch, with every view."""
    return Reader(partial(_epoch_of_chunks, provider))


def _label_of_each_column(labels: Any, columns: int) -> np.ndarray:
    ids = class_ids("labels", labels)
    views = columns // max(len(ids), 1)
    if views * len(ids) != columns or (len(ids) and not views):
        raise ValueError(f"{columns} columns are not a whole number of views of {len(ids)} labels")
    return np.tile(ids, views)


def _epoch_of_arguments(provider: Any, batch_size: int) -> Iterator[Arguments]:
    is_inner = not isinstance(provider, ParallelDataProvider)
    cutter = ParallelDataProvider(provider) if is_inner else provider
    try:
        if cutter._in_mid_epoch:
            cutter.reset()
        at_end = False
        while not at_end:
            batch = cutter.get_next_batch(batch_size)
            at_end = batch.at_end
            yield to_arguments(batch)
    finally:
        if is_inner:
            cutter.close()


def _epoch_of_chunks(provider: Any) -> Iterator[list[np.ndarray]]:
    for chunk in _host_chunks(provider):
        yield [chunk.data.T, _label_of_each_column(chunk.labels, chunk.data.shape[1])]
        if chunk.at_end:
            return


def _host_chunks(provider: Any) -> Iterator[BatchData]:
    if not isinstance(provider, ParallelDataProvider):
        index = getattr(provider, "curr_batch_index", 0)
        if not index or index < provider.get_batch_num():
            provider.reset()
        yield from read_chunks(provider)
    if provider._in_mid_epoch:
        provider.reset()
    while True:
        chunk = provider._current_chunk()
        provider._advance(chunk, len(chunk.labels))
        yield chunk
