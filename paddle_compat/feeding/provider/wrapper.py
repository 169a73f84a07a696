"""The first generation of providers, `paddle.trainer.PyDataProviderWrapper`, and its converter."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from paddle_compat._native import Arguments, IVector
from paddle_compat.errors import UnsupportError
from paddle_compat.feeding.converter import DataProviderConverter
from paddle_compat.feeding.input_types import DataType, InputType, SequenceType
from paddle_compat.feeding.provider.declaration import Generate, Provider, named_after
from paddle_compat.feeding.schema import Schema

__all__ = [
    "DenseSlot",
    "GeneralPyDataProvider",
    "IndexSlot",
    "PoolSize",
    "SlotType",
    "SparseNonValueSlot",
    "SparseValueSlot",
    "StringSlot",
    "init_hook_wrapper",
    "provider",
]


class SlotType(InputType):
    """An input type under its older name. It serves wherever an input type does."""

    _kind: int

    def __init__(self, dim: int) -> None:
        super().__init__(dim, SequenceType.NO_SEQUENCE, self._kind)


class DenseSlot(SlotType):
    _kind = DataType.Dense


class SparseNonValueSlot(SlotType):
    _kind = DataType.SparseNonValue


class SparseValueSlot(SlotType):
    _kind = DataType.SparseValue


class IndexSlot(SlotType):
    _kind = DataType.Index


class StringSlot(SlotType):
    def __init__(self, dim: int) -> None:
        raise UnsupportError("StringSlot is not supported: a slot holds only numbers")


class DataProviderWrapperConverter:
    """`DataProviderConverter` for a `header` of slots that with `use_seq` are all sequences."""

    def __init__(self, use_seq: bool, header: Sequence[InputType]) -> None:
        self._use_seq = use_seq
        types = Schema(header).types
        if use_seq:
            types = tuple(InputType(each.dim, each.seq_type or 1, each.type) for each in types)
        self._converter = DataProviderConverter(types)

    def convert(self, wrapper_data: Iterable[Any], argument: Arguments | None = None) -> Arguments:
        """One batch of all the samples. It is put into `argument`, if that is given."""
        batch = self._converter(wrapper_data, argument)
        for slot in range(batch.getSlotNum() if self._use_seq else 0):
            lengths = np.diff(np.asarray(batch.getSlotSequenceStartPositions(slot)))
            batch.setSlotSequenceDim(slot, IVector.createCpuVectorFromNumpy(lengths))
        return batch

    def __call__(self, wrapper_data: Iterable[Any], argument: Arguments | None = None) -> Arguments:
        return self.convert(wrapper_data, argument)


class PoolSize:
    """A `pool_size` that counts samples; a plain integer counts files."""

    def __init__(self, pool_size: int) -> None:
        self.size = pool_size


class GeneralPyDataProvider(Provider):
    """What this module's `provider` makes. It cannot be subclassed by hand."""

    def __init_subclass__(cls) -> None:
        if cls.__module__ != __name__:
            raise UnsupportError(
                "subclasses of GeneralPyDataProvider are not supported: use @provider instead"
            )

    def getSlots(self) -> list[InputType]:
        return self.slots

    def _sequence_types(self, slots: Sequence[InputType]) -> list[InputType]:
        """These slots never said whether they have sub-sequences; their first samples show it."""
        depths = dict.fromkeys(range(len(slots)))
        samples = (sample for file in self._files for sample in self.generator(self, file))
        for sample in samples:
            fields = [sample] if len(slots) == 1 else sample
            for slot, field in zip(depths, fields, strict=False):
                depths[slot] = depths[slot] or _sequence_depth(field, slots[slot])
            if all(depths.values()):
                break
        return [InputType(each.dim, depths[i] or 1, each.type) for i, each in enumerate(slots)]


def _sequence_depth(field: Any, slot: InputType) -> int | None:
    """None if the field is too empty to tell."""
    nesting = 0
    while isinstance(field, list | tuple | np.ndarray):
        if len(field) == 0:
            return None
        nesting, field = nesting + 1, field[0]
    step_nesting = {DataType.Index: 0, DataType.SparseValue: 2}.get(slot.type, 1)
    return SequenceType.SUB_SEQUENCE if nesting - step_nesting >= 2 else SequenceType.SEQUENCE


def provider(
    slots: Sequence[InputType] | Callable[..., Sequence[InputType]] | None = None,
    use_seq: bool = False,
    should_shuffle: bool = True,
    pool_size: int | PoolSize = 1,
    can_over_batch_size: bool = True,
    calc_batch_size: Callable[[Any], int] | None = None,
    debug: bool = False,
    init_hook: Callable[..., Any] | None = None,
    profile_filename: str | None = None,
) -> Callable[[Generate], type[Any]]:
    """Turns `generate(obj, file_name)` into a class that takes the files as its arguments."""
    if profile_filename is not None:
        raise UnsupportError("profile_filename is not supported: use Feeder.stats() or cProfile")

    def decorate(generate: Generate) -> type[Any]:
        class Decorated(GeneralPyDataProvider):
            def __init__(self, *files: Any, **args: Any) -> None:
                super().__init__(files, generate, is_train=True)
                if debug:
                    self.logger.setLevel("DEBUG")
                if init_hook is not None:
                    init_hook(self, *files, **args)
                types = slots(self, *files, **args) if callable(slots) else slots or self.slots
                if use_seq and types is not None:
                    types = self._sequence_types(Schema(types).types)
                self.should_shuffle = should_shuffle
                self.pool_size = pool_size.size if isinstance(pool_size, PoolSize) else -1
                self.can_over_batch_size = can_over_batch_size
                self._settle(types, None)
                self.calc_batch_size = calc_batch_size
                if calc_batch_size is not None and len(self.slots) == 1:
                    self.calc_batch_size = lambda fields: calc_batch_size(fields[0])

        return named_after(generate, Decorated)

    return decorate


def init_hook_wrapper(func: Callable[..., Any]) -> Callable[..., None]:
    """Lets a hook take `obj`, `file_list` and the config's `args` as keywords."""

    @functools.wraps(func)
    def hook(obj: Provider, *file_list: Any, load_data_args: Any = None, **_: Any) -> None:
        args = load_data_args or {}
        if isinstance(args, str):
            args = pickle.loads(args.encode("latin-1"), encoding="latin-1")
        func(obj=obj, **{**args, "file_list": file_list})

    return hook
