"""Runs a provider's generator over one file, and makes each sample safe to hold."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from paddle_compat import _native
from paddle_compat.base.checks import whole_number
from paddle_compat.feeding.errors import SampleError
from paddle_compat.feeding.packer import Locate, SamplePacker
from paddle_compat.feeding.provider.declaration import Provider
from paddle_compat.feeding.schema import Rules, Schema
from paddle_compat.feeding.snapshots import snapshot
from paddle_compat.feeding.stages import Entry

# A position is the number of a file and the number of a sample in it, in one integer.
_FILE_SHIFT = 40
_MOST_PARTS = 1 << 20


def sample_name(files: list[str], position: int) -> str:
    file_number, index = divmod(position, 1 << _FILE_SHIFT)
    return f"{index} of {files[file_number]!r}"


def rules_of(provider: Provider) -> Rules:
    if provider.check:
        return Rules(unique_columns=True)
    return Rules(loose_ids=True, extra_fields=True)


class FileReader:
    """Its entries are (position, sample, weight). A sample is frozen unless objects are kept."""

    def __init__(self, provider: Provider, schema: Schema, keeps_objects: bool) -> None:
        self.files = provider._files
        self.file_names = [str(file) for file in self.files]
        self._provider = provider
        self._schema = schema
        self._keeps_objects = keeps_objects
        self._skips_bad_samples = bool(provider.check and provider.check_fail_continue)
        self._warned: list[bool] = []
        if keeps_objects and (self._skips_bad_samples or provider.calc_batch_size):
            raise ValueError(
                "map cannot be used with a provider that has check_fail_continue or "
                "calc_batch_size, since those need each sample before it is mapped"
            )

    def new_packer(self, rules: Rules) -> SamplePacker:
        return SamplePacker(self._schema, rules, warned=self._warned)

    def entries(self, file_number: int, packer: SamplePacker) -> Iterator[Entry]:
        samples = self._provider._generate(self._provider, self.files[file_number])
        if samples is None:
            raise TypeError(f"the provider {type(self._provider).__name__!r} must yield samples")
        numbered = enumerate(samples, file_number << _FILE_SHIFT)
        if self._keeps_objects:
            yield from ((position, snapshot(sample), 1) for position, sample in numbered)
        else:
            yield from self._frozen(numbered, packer)

    def _frozen(self, numbered: Iterator[tuple[int, Any]], packer: SamplePacker) -> Iterator[Entry]:
        position = 0

        def locate(row: int) -> str:
            return sample_name(self.file_names, position)

        lone_field = _LoneField(packer, locate) if len(self._schema.types) == 1 else None
        weigh = self._provider.calc_batch_size
        for position, sample in numbered:
            try:
                if lone_field:
                    sample, frozen = lone_field.freeze(sample, position)
                else:
                    frozen = packer.freeze(sample, position, locate)
            except SampleError as error:
                if not self._skips_bad_samples:
                    raise
                warnings.warn(f"skipped {error}", stacklevel=1)
                continue
            yield position, frozen, self._weight(sample, locate) if weigh else 1

    def _weight(self, sample: Any, locate: Locate) -> int:
        if isinstance(sample, Mapping) and self._schema.names:
            sample = [sample[name] for name in self._schema.names]
        weight = self._provider.calc_batch_size(sample)
        try:
            return whole_number("the weight", weight, 0, floats=True, bools=True)
        except ValueError:
            raise SampleError(
                f"sample {locate(0)}: expected a count from calc_batch_size, got {weight!r}"
            ) from None


class _LoneField:
    """With one slot, a provider may yield the field bare or in a tuple.

    A list of one item can be either. It is read as the sample before it was, if it fits that way.
    """

    def __init__(self, packer: SamplePacker, locate: Locate) -> None:
        self._packer = packer
        self._locate = locate
        self._is_bare = True
        self._position = 0

    def freeze(self, sample: Any, position: int) -> tuple[Any, bytes]:
        """The sample as its fields, and frozen."""
        self._position = position
        if not isinstance(sample, list | tuple) or len(sample) != 1:
            is_named = isinstance(sample, Mapping)
            return self._freeze(sample, is_bare=not is_named)
        if isinstance(sample[0], Iterator):  # it may have to be read twice
            sample = (self._listed(sample[0]),)
        try:
            return self._freeze(sample, self._is_bare)
        except SampleError as error:
            first_error = error
        try:
            return self._freeze(sample, not self._is_bare)
        except SampleError:
            if self._is_bare and isinstance(sample, tuple):
                raise
        raise first_error

    def _listed(self, lazy: Iterator[Any]) -> list[Any]:
        limit = _native.MAX_LAZY_ITEMS
        items = list(islice(lazy, limit + 1))
        if len(items) > limit:
            raise SampleError(
                f"sample {self._locate(0)}, {self._packer.schema.label(0)}: expected an iterable "
                f"that ends within {limit} items, got {lazy!r}"
            )
        return items

    def _freeze(self, sample: Any, is_bare: bool) -> tuple[Any, bytes]:
        fields = [sample] if is_bare else sample
        frozen = self._packer.freeze(fields, self._position, self._locate)
        self._is_bare = is_bare
        return fields, frozen


def bytes_held(item: Any) -> int:
    """About how much memory an item takes. Only its first containers are looked into."""
    size, parts = 0, [item]
    for part in parts:
        size += sys.getsizeof(part)
        if len(parts) > _MOST_PARTS:
            continue
        if isinstance(part, dict):
            parts += part.values()
        elif not isinstance(part, list | tuple):
            size += max(getattr(part, "nbytes", 0) - sys.getsizeof(part), 0)
        elif len(part) > 16 and isinstance(part[0], int | float):
            size += len(part) * sys.getsizeof(part[0])
        else:
            parts += part
    return size
