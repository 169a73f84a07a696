"""Seeded samples in every form, packed natively and by a plain Python model of the packer."""

import array
import collections
import itertools
import random

import numpy as np
import pytest

from paddle_compat import DataProviderConverter, Feeder, InputType, SampleError, provider
from support.feeding import read_slot

DENSE, BINARY, FLOAT, INDEX = range(4)
ALL_TYPES = list(itertools.product(range(4), range(3)))
DTYPES = ["f2", "f4", "f8", "g", ">f4", ">f8", "i1", "u1", "i2", ">u2", "i4", ">i8", "u8", "O"]


def make_field(rng, input_type, depth):
    if depth:
        length = rng.choice([0, 1, 2, 3, 3, 40 // depth**3])
        return [make_field(rng, input_type, depth - 1) for _ in range(length)]
    dim = input_type.dim
    if input_type.type == DENSE:
        return [rng.randrange(100) for _ in range(dim)]
    if input_type.type == INDEX:
        return rng.randrange(dim)
    columns = [rng.randrange(dim) for _ in range(rng.choice([0, 1, 2, 2, 30]))]
    return columns if input_type.type == BINARY else [(each, rng.randrange(9)) for each in columns]


def model(fields, depth):
    if depth == 0:
        return fields, None, None
    parts = fields if depth == 1 else [part for field in fields for part in field]
    lengths = [len(field) if depth == 1 else sum(map(len, field)) for field in fields]
    part_starts = [0, *itertools.accumulate(map(len, parts))] if depth == 2 else None
    steps = [step for part in parts for step in part]
    return steps, [0, *itertools.accumulate(lengths)], part_starts


class HasArray:
    def __init__(self, values):
        self._values = values

    def __array__(self, dtype=None, copy=None):
        return self._values


def as_array(rng, values):
    """None if the values are ragged."""
    try:
        result = np.array(values, "f8").astype(rng.choice(DTYPES))
    except ValueError:
        return None
    layout = rng.randrange(6)
    if layout == 0:
        return np.asfortranarray(result)
    if layout == 1:
        return np.repeat(result, 2, axis=-1)[..., ::2]
    if layout == 2:
        return result[::-1].copy()[::-1]
    if layout == 3 and result.dtype != object:
        unaligned = np.frombuffer(b"\0" + result.tobytes(), result.dtype, offset=1)
        return unaligned.reshape(result.shape)
    return HasArray(result) if layout == 4 else result


def disguise(rng, value):
    """The same numbers in other containers and of other types."""
    if isinstance(value, int):
        return rng.choice([int, int, float, np.int64, np.uint8, np.float32, np.array])(value)
    form = rng.randrange(8)
    if form < 3 and (result := as_array(rng, value)) is not None:
        return result
    if form == 3 and all(isinstance(each, int) for each in value):
        return rng.choice([lambda same: same, memoryview])(array.array(rng.choice("Bhld"), value))
    parts = [disguise(rng, each) for each in value]
    return rng.choice([list, list, tuple, iter, collections.deque])(parts)


def random_case(rng, kind, depth, count):
    types = [InputType(rng.choice([1, 2, 17]), depth, kind)]
    types += [InputType(5, rng.randrange(3), rng.randrange(4)) for _ in range(rng.randrange(3))]
    rng.shuffle(types)
    return types, [[make_field(rng, each, each.seq_type) for each in types] for _ in range(count)]


def disguised(rng, samples):
    return [rng.choice([tuple, list])(disguise(rng, each) for each in fields) for fields in samples]


def assert_holds(batch, types, samples):
    assert batch.num_samples == len(samples)
    for slot, each in enumerate(types):
        assert read_slot(batch, slot) == model([fields[slot] for fields in samples], each.seq_type)


@pytest.mark.parametrize(("kind", "depth"), ALL_TYPES)
def test_the_converter_agrees_with_the_model(kind, depth):
    rng = random.Random(f"converter {kind} {depth}")
    for _ in range(12):
        types, samples = random_case(rng, kind, depth, rng.randrange(9))
        convert = DataProviderConverter(types)
        for count in (len(samples), len(samples) // 2):  # the second reuses what the first learnt
            assert_holds(convert(disguised(rng, samples[:count])), types, samples[:count])


@pytest.mark.parametrize(("kind", "depth"), ALL_TYPES)
def test_feeders_and_providers_agree_with_the_model(kind, depth, device):
    rng = random.Random(f"feeder {kind} {depth}")
    types, samples = random_case(rng, kind, depth, 11)
    types.append(InputType(3, 0, INDEX))  # with one slot, a provider would also take bare fields
    samples = [[*fields, 2] for fields in samples]

    def read(*_):
        return disguised(rng, samples)

    for reader in (read, provider(types, should_shuffle=False)(read)(["file"])):
        batches = list(Feeder(reader, types, batch_size=4))
        assert len(batches) == 3
        for number, batch in enumerate(batches):
            assert_holds(batch, types, samples[number * 4 : number * 4 + 4])


class Raises:
    def __index__(self):
        raise OSError("no")

    __float__ = __len__ = __iter__ = __repr__ = __array__ = __index__


def poisons():
    circle = []
    circle.append(circle)
    return [
        *(None, "7", "", 1j, np.complex64(1), np.str_("1"), np.datetime64(1, "D"), object()),
        *(Raises(), circle, 10**400, {"a": None}, np.array(["1", "2"]), np.array([None, None])),
        *(np.zeros((1,) * 12 + (3,)), range(10**30), np.array([1j, 2j]), type),
    ]


def poison(rng, value, bad):
    """Puts `bad` in the place of one number or one container."""
    if isinstance(value, int) or not value or rng.random() < 0.2:
        return bad
    parts = list(value)
    place = rng.randrange(len(parts))
    parts[place] = poison(rng, parts[place], bad)
    return parts


@pytest.mark.parametrize(("kind", "depth"), ALL_TYPES)
def test_an_odd_object_anywhere_is_reported_and_does_no_harm(kind, depth):
    rng = random.Random(f"fuzz {kind} {depth}")
    for bad in poisons() * 3:
        types, samples = random_case(rng, kind, depth, 3)
        row, slot = rng.randrange(3), rng.randrange(len(types))
        broken = [list(fields) for fields in samples]
        broken[row][slot] = poison(rng, broken[row][slot], bad)
        convert = DataProviderConverter(types)
        with pytest.raises(SampleError, match=rf"^sample {row}, slot {slot} .*expected .*, got "):
            convert(broken)
        assert_holds(convert(samples), types, samples)
