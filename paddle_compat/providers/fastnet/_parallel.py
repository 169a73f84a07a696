"""Cuts chunks into minibatches, while a thread reads the next chunk."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from paddle_compat.feeding.background import Background
from paddle_compat.providers._checks import matrix, real_array, whole
from paddle_compat.providers._slots import DeviceName
from paddle_compat.providers.fastnet._chunks import BatchData, FreshChunk
from paddle_compat.providers.fastnet._device import DeviceArray, copy_to_gpu, gpu_partial_copy_to


class ParallelDataProvider:
    """Minibatches from the chunks of `dp`, on `device` (by default, as `--use_gpu` says).

    Attributes:
        dp: The inner provider. Its own counters run ahead, with the reader thread.
        index: The next minibatch's first case within its chunk.
        curr_epoch: The epoch of the next minibatch.
    """

    _reader: Background[BatchData] | None
    _chunk: BatchData | None
    _reserved: tuple[DeviceArray, DeviceArray] | None
    _failure: Exception | None

    def __init__(self, dp: Any, *, device: DeviceName = None) -> None:
        self.dp = dp
        self._device_name = device
        self._rewind()

    def __enter__(self) -> ParallelDataProvider:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def image_shape(self) -> tuple[int, int, int]:
        """The channels, height and width of an image, as it is served."""
        return self.dp.image_shape

    @property
    def multiview(self) -> bool | int:
        """The inner provider's. Assigning to it starts again from epoch 1."""
        return getattr(self.dp, "multiview", False)

    @multiview.setter
    def multiview(self, mode: bool | int) -> None:
        self._stop_reader()  # What it has read ahead shows the old view.
        try:
            self.dp.multiview = mode
        finally:
            self.reset()

    @property
    def num_view(self) -> int:
        """How many views of each case are served."""
        return getattr(self.dp, "num_view", 1)

    @property
    def batch_size(self) -> int:
        """The inner provider's cases per chunk, or 0 if it does not say."""
        return getattr(self.dp, "batch_size", 0)

    def get_next_batch(self, batch_size: int) -> BatchData:
        """Up to `batch_size` cases. A minibatch never spans chunks, so it may be short."""
        batch_size = whole("batch_size", batch_size, 1)
        chunk = self._current_chunk()
        cases = len(chunk.labels)
        start, stop = self.index, min(self.index + batch_size, cases)
        if chunk.data.shape[1] == cases:
            data, labels = self._cut_on_device(chunk, start, stop)
        else:
            data, labels = self._cut_views(chunk, start, stop)
        self._advance(chunk, stop)
        at_end = chunk.at_end and stop == cases
        return BatchData(data, labels, chunk.epoch, chunk.batch_index, at_end)

    def reset(self) -> None:
        """Start again from epoch 1. This also clears an error, and undoes `close()`."""
        self._stop_reader()
        self.dp.reset()
        self._rewind()

    def close(self) -> None:
        """Stop the reader thread, and release the reserved chunk."""
        self._stop_reader()
        self._chunk = self._reserved = None
        self._failure = RuntimeError("the provider is closed; reset() opens it again")

    def _rewind(self) -> None:
        self.index = 0
        self.curr_epoch = getattr(self.dp, "curr_epoch", 1)
        self._reader = self._chunk = self._reserved = self._failure = None
        self._in_mid_epoch = bool(getattr(self.dp, "curr_batch_index", 0))

    def _stop_reader(self) -> None:
        if self._reader is not None:
            self._reader.close()
            # However long its chunk takes: until then, the inner provider is the thread's.
            while self._reader.running:
                time.sleep(0.01)

    def _current_chunk(self) -> BatchData:
        if self._failure is not None:
            raise self._failure
        if self._chunk is None:
            if self._reader is None:
                self._reader = Background(read_chunks(self.dp), 1)
            try:
                self._chunk = next(self._reader)
            except Exception as error:
                self._failure = error
                raise
        return self._chunk

    def _advance(self, chunk: BatchData, index: int) -> None:
        is_used_up = index == len(chunk.labels)
        self._in_mid_epoch = not (is_used_up and chunk.at_end)
        self.curr_epoch = chunk.epoch + (not self._in_mid_epoch)
        self.index = 0 if is_used_up else index
        if is_used_up:
            self._chunk = self._reserved = None

    def _cut_on_device(self, chunk: BatchData, start: int, stop: int) -> list[DeviceArray]:
        if self._reserved is None:
            self._reserved = self._upload(chunk.data), self._upload(chunk.labels)
        parts = []
        for array in self._reserved:
            source = array._tensor
            tensor = source.device.empty(source.rows, stop - start)
            parts.append(DeviceArray(tensor, (*array.shape[:-1], stop - start)))
            gpu_partial_copy_to(array, parts[-1], 0, source.rows, start, stop)
        return parts

    def _cut_views(self, chunk: BatchData, start: int, stop: int) -> list[DeviceArray]:
        """Ten views of a whole chunk may not fit the device, so they stay on the host."""
        dim = len(chunk.data)
        views = chunk.data.reshape(dim, -1, len(chunk.labels))[:, :, start:stop]
        return [self._upload(views).reshape(dim, -1), self._upload(chunk.labels[start:stop])]

    def _upload(self, values: np.ndarray) -> DeviceArray:
        return copy_to_gpu(values, device=self._device_name)


def read_chunks(dp: Any) -> Iterator[BatchData]:
    """The chunks of `dp` for ever: checked, safe from later changes, and with `at_end` set."""
    chunk = _read_chunk(dp)
    while True:
        if getattr(dp, "curr_batch_index", 0) and hasattr(dp, "get_batch_num"):
            chunk.batch_index = dp.curr_batch_index
            chunk.at_end = dp.curr_batch_index >= dp.get_batch_num()
            yield chunk
            chunk = _read_chunk(dp)
            continue
        # A provider that keeps no count shows the end of an epoch only by starting the next.
        try:
            following = _read_chunk(dp)
        except Exception:
            yield chunk
            raise
        chunk.at_end = following.epoch != chunk.epoch
        yield chunk
        chunk = following


def _read_chunk(dp: Any) -> BatchData:
    chunk = dp.get_next_batch()
    name = f"the chunk from {type(dp).__name__}"
    data = matrix(f"the data of {name}", chunk.data)
    labels = real_array(f"the labels of {name}", chunk.labels).astype(np.float32).ravel()
    views = getattr(dp, "num_view", 1) if getattr(dp, "multiview", False) else 1
    if not data.size or data.shape[1] != views * len(labels):
        raise ValueError(
            f"{name} has data of shape {data.shape} and {len(labels)} labels; expected "
            f"{views} column{'s' * (views > 1)} for each label, and at least one case"
        )
    if not isinstance(chunk, FreshChunk):
        data = data.copy("C")
    return BatchData(data, labels, chunk.epoch, getattr(chunk, "batch_index", None))
