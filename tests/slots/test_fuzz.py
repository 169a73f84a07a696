"""Seeded random call sequences. FUZZ_SEEDS=1000 runs longer."""

import os
import pickle
import random

import numpy as np
import pytest

from paddle_compat._native import Arguments, IVector, Matrix, Vector
from paddle_compat.errors import DeviceError, UnsupportError

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "4")))
CLASSES = [Matrix, Vector, IVector, Arguments]
PROTOCOLS = ["__getitem__", "__setitem__", "__iter__", "__repr__", "__array__", "__dlpack__"]
CLEAR_ERRORS = (TypeError, ValueError, LookupError, OverflowError, BufferError, UnsupportError)


class Meddler:
    """A number that changes the slots while it is being read."""

    def __init__(self, objects, chooser):
        self.objects, self.chooser = objects, chooser

    def __index__(self):
        victim = self.chooser.choice(self.objects)
        if isinstance(victim, Arguments):
            victim.resize(self.chooser.choice([0, 3, 40]))
        elif isinstance(victim, Vector | IVector):
            victim.copyFromNumpyArray(np.arange(self.chooser.randrange(6)))
        elif victim.isSparse():
            victim.sparseCopyFrom([0] * (len(victim) + 1), [])
        return self.chooser.randrange(3)


def odd_value(chooser, objects):
    small = chooser.randrange(4)
    dtype = chooser.choice(["f4", "f4", "i4", "i4", "f8", ">i2", "O", "U1"])
    shape = [chooser.randrange(4) for _ in range(chooser.randrange(4))]
    return chooser.choice(
        [
            *[small] * 8,
            *chooser.choices(objects, k=4),
            *[None, True, False, -1, 2**41, 2**63, 0.5, float("nan"), "cpu", "\ud800", b"x", {}],
            *[Meddler(objects, chooser), [Meddler(objects, chooser), 1], ...],
            *[np.ones(shape, dtype), np.ones(shape, dtype).T, list(range(small)), [[1], [1, 2]]],
            *[(small, chooser.randrange(4)), slice(small, None, chooser.choice([1, -1, 0]))],
        ]
    )


def fresh_objects():
    sparse = Matrix.createSparse(2, 3, 2, False)
    sparse.sparseCopyFrom([0, 1, 2], [2, 0], [1, 2])
    dense = Matrix.createDense(range(6), 2, 3)
    batch = Arguments.createArguments(3)
    return [sparse, dense, Vector.create([1, 2]), IVector.create([0, 1, 2]), batch]


def members(kind):
    names = [name for name in dir(kind) if not name.startswith("_") or name in PROTOCOLS]
    return [name for name in names if callable(getattr(kind, name))]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_call_gives_a_sound_object_or_a_clear_error(device, seed):
    chooser = random.Random(seed)
    names = {kind: members(kind) for kind in CLASSES}
    objects, successes = fresh_objects(), 0
    for _ in range(4000):
        target = chooser.choice(objects)
        method = getattr(target, chooser.choice(names[type(target)]))
        arguments = [odd_value(chooser, objects) for _ in range(chooser.choice([0, 1, 1, 2, 2, 3]))]
        if method.__name__ == "__dlpack__" and target.device.startswith("cuda"):
            arguments[:1] = [None]  # a stream is a raw pointer, which nobody can check
        try:
            result = method(*arguments)
        except (*CLEAR_ERRORS, DeviceError):
            continue
        successes += 1
        if type(result) in CLASSES:
            objects[chooser.randrange(5, 12) : 12] = [result]
    assert successes > 200
    for item in objects:
        assert repr(pickle.loads(pickle.dumps(item))) == repr(item)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [Vector, IVector])
def test_vectors_and_their_views_behave_as_numpy_arrays_do(device, kind, seed):
    chooser = random.Random(seed)

    def numbers(count):
        return np.array([chooser.randrange(-99, 99) for _ in range(count)], np.int64)

    def new_pair():
        model = numbers(chooser.randrange(5))
        return [kind.create(model, device.is_gpu and chooser.random() < 0.7), model]

    pairs = [new_pair() for _ in range(4)]
    for _ in range(150):
        pair, (other, other_model) = chooser.choice(pairs), chooser.choice(pairs)
        vector, model = pair
        step = chooser.choice(["new", "set", "assign", "copy", "view"])
        if step == "new":
            pair[:] = new_pair()
        elif step == "set" and len(model):
            index = chooser.randrange(-len(model), len(model))
            vector[index] = model[index] = chooser.randrange(99)
        elif step == "assign":
            values = numbers(chooser.choice([len(model), chooser.randrange(5)]))
            vector.copyFromNumpyArray(values)
            pair[1] = model if len(values) == len(model) else values
            pair[1][:] = values
        elif step == "copy" and len(model) == len(other_model):
            vector.copyFrom(other)
            model[:] = other_model.copy()
        elif step == "view":
            first = chooser.randint(0, len(other_model))
            count = chooser.randint(0, len(other_model) - first)
            part = other._storage.slice(4 * first, 4 * count)
            pair[:] = kind._from_storage(part, resizable=True), other_model[first : first + count]
        assert [pair[0].getData() for pair in pairs] == [pair[1].tolist() for pair in pairs]
