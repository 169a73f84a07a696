"""The legacy way from a list of samples to `Arguments`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from paddle_compat import flags
from paddle_compat._native import Arguments
from paddle_compat.devices import get_device
from paddle_compat.devices.cpu import CPU
from paddle_compat.feeding.packer import SamplePacker
from paddle_compat.feeding.schema import InputTypes, Rules, Schema
from paddle_compat.feeding.targets import HostTarget, target_for

__all__ = ["DataProviderConverter"]

_RULES = Rules(loose_ids=True, extra_fields=True, frames=True, free_frames=True)
_GUESSED_SAMPLES = 32


class DataProviderConverter:
    """Packs samples into one slot for each input type, on the device that `--use_gpu` names.

    Any number of threads may share one converter.
    """

    def __init__(self, input_types: InputTypes) -> None:
        self.input_types = input_types

    @property
    def input_types(self) -> InputTypes:
        """The type of each slot. Assigning new types takes effect in the next call."""
        return self._input_types

    @input_types.setter
    def input_types(self, input_types: InputTypes) -> None:
        self._schema = Schema(input_types)
        self._input_types = input_types
        self._warned: list[bool] = []
        # By device. A call takes a packer out while it works, so no two calls share one.
        self._idle: dict[object, list[tuple[SamplePacker, HostTarget]]] = {}

    def convert(self, dat: Iterable[Any], argument: Arguments | None = None) -> Arguments:
        """One batch of all the samples in `dat`. It is put into `argument`, if that is given."""
        if argument is not None and not isinstance(argument, Arguments):
            raise TypeError(f"argument must be an Arguments object or None, not {argument!r}")
        try:
            samples = iter(dat)
        except TypeError:
            raise TypeError(f"a batch is a list or an iterable of samples, not {dat!r}") from None
        expected = len(dat) if isinstance(dat, list | tuple) else _GUESSED_SAMPLES

        device = get_device() if flags.isUsingGpu() else CPU
        idle = self._idle.setdefault(device, [])
        try:
            packer, target = idle.pop()
        except IndexError:
            target = target_for(device)
            packer = SamplePacker(self._schema, _RULES, target.allocate, warned=self._warned)
        packer.fill(samples, sys.maxsize, expected, int)
        batch = target.hand_over(target.place(packer))
        idle.append((packer, target))

        if argument is None:
            return batch
        argument._replace(batch)
        return argument

    def __call__(self, dat: Iterable[Any], argument: Arguments | None = None) -> Arguments:
        return self.convert(dat, argument)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle": {}}
