"""Passes, the end-of-data signal, shuffling and shards."""

import random
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Feeder, SampleError
from support.feeding import IDS, counting, flat_ids, id_batches, ids, read_slot

with_and_without_prefetch = pytest.mark.parametrize("prefetch", [0, 2])


@with_and_without_prefetch
@pytest.mark.parametrize(
    ("count", "last_batch", "expected"),
    [
        (10, "keep", [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]),  # R19
        (10, "drop", [[0, 1, 2, 3], [4, 5, 6, 7]]),
        (6, "pad", [[0, 1, 2, 3], [4, 5, 0, 0]]),
        (4, "pad", [[0, 1, 2, 3]]),
        (3, "keep", [[0, 1, 2]]),  # R20
        (0, "keep", []),
        (0, "pad", []),
    ],
)
def test_a_loop_gives_one_pass(count, last_batch, expected, prefetch, device):
    samples = list(counting(count)())
    feeder = Feeder(samples, IDS, batch_size=4, last_batch=last_batch, prefetch=prefetch)
    assert id_batches(feeder) == id_batches(feeder) == expected
    assert len(feeder) == len(expected)


@with_and_without_prefetch
@pytest.mark.parametrize(
    ("count", "last_batch", "last_rows"), [(10, "keep", 2), (8, "keep", 0), (10, "drop", 0)]
)
def test_next_batch_signals_the_end(count, last_batch, last_rows, prefetch, device):
    feeder = Feeder(counting(count), IDS, batch_size=4, last_batch=last_batch, prefetch=prefetch)
    calls = [feeder.next_batch() for _ in range(6)]
    one_pass = [(4, False), (4, False), (last_rows, True)]
    assert [(batch.getBatchSize(), at_end) for batch, at_end in calls] == one_pass * 2
    assert ids(calls[3][0]) == [0, 1, 2, 3]


def test_padding_of_every_kind_of_slot():
    types = [pc.dense_vector(2), pc.sparse_float_vector(3), pc.integer_value_sub_sequence(9)]
    full = ([7, 7], [(1, 7)], [[7]])
    for batch in Feeder([full] * 31, types, batch_size=3, last_batch="pad"):
        last = batch  # so the last block has been used before
    assert (last.num_samples, last.getBatchSize()) == (1, 3)
    assert read_slot(last, 0)[0] == [[7, 7], [0, 0], [0, 0]]
    assert read_slot(last, 1)[0] == [[(1, 7)], [], []]
    assert read_slot(last, 2) == ([7], [0, 1, 1, 1], [0, 1])


def test_a_batch_unpacks_to_slots_that_numpy_shares():
    [batch] = Feeder([([1, 2], 3)], [pc.dense_vector(2), pc.integer_value(9)], batch_size=1)
    pixels, labels = batch
    assert np.shares_memory(np.asarray(pixels), np.from_dlpack(pixels))
    assert (np.asarray(pixels).tolist(), np.asarray(labels).tolist()) == ([[1, 2]], [3])


@with_and_without_prefetch
def test_a_loop_left_early_abandons_its_pass(prefetch):
    feeder = Feeder(counting(6), IDS, batch_size=2, prefetch=prefetch)
    abandoned = iter(feeder)
    assert ids(next(abandoned)) == [0, 1]
    assert flat_ids(feeder) == list(range(6))
    with pytest.raises(RuntimeError, match="abandoned"):
        next(abandoned)
    for _ in feeder:
        break
    assert ids(feeder.next_batch()[0]) == [0, 1]


class OneShot:
    def __init__(self):
        self._samples = counting(3)()

    def __iter__(self):
        return self

    def __next__(self):
        return next(self._samples)


def same_generator():
    generator = counting(3)()
    return lambda: generator


@with_and_without_prefetch
@pytest.mark.parametrize(
    "make", [counting(3), OneShot, same_generator, lambda: iter([(0,), (1,), (2,)])]
)
def test_r21_a_spent_generator_is_an_error(make, prefetch):
    feeder = Feeder(make(), IDS, batch_size=2, prefetch=prefetch)
    assert flat_ids(feeder) == [0, 1, 2]
    with pytest.raises(RuntimeError, match="pass the function"):
        list(feeder)


def test_a_reader_that_hides_a_spent_generator_gets_a_warning():
    generator = counting(3)()
    feeder = Feeder(lambda: (sample for sample in generator), IDS, batch_size=2)
    list(feeder)
    with pytest.warns(UserWarning, match="this pass is empty"):
        assert list(feeder) == []


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"prefetch": 3},
        {"shuffle": 4},
        {"map": lambda item: item, "seed": 1},
        {"map": lambda item: item, "workers": 1},
    ],
)
def test_r22_a_reader_may_reuse_its_buffers(options):
    def read():
        array, nested, sample = np.zeros(2, "f4"), [[0]], {}
        for value in range(6):
            array[:], nested[0][0] = value, value
            sample.update(array=array, nested=nested, view=memoryview(array))
            yield sample

    types = {"array": pc.dense_vector(2), "view": pc.dense_vector(2)}
    types["nested"] = pc.integer_value_sub_sequence(9)
    batches = list(Feeder(read, types, batch_size=3, **options))
    order = [value for batch in batches for value in batch["nested"].getData()]
    assert (sorted(order) if "shuffle" in options else order) == list(range(6))
    for name in ("array", "view"):
        assert np.concatenate([batch[name] for batch in batches])[:, 1].tolist() == order


def test_a_shuffled_reader_may_yield_lazy_fields():
    def read():
        values = [0]
        for values[0] in range(5):
            yield ((value for value in values),)

    feeder = Feeder(read, [pc.integer_value_sequence(5)], batch_size=5, shuffle=5)
    assert sorted(flat_ids(feeder)) == list(range(5))


@with_and_without_prefetch
def test_a_readers_error_comes_after_the_complete_batches(prefetch):
    def failing_reader():
        yield from counting(5)()
        raise KeyError("lost")

    feeder, seen = Feeder(failing_reader, IDS, batch_size=2, prefetch=prefetch), []
    with pytest.raises(KeyError, match="lost") as caught:
        seen.extend(ids(batch) for batch in feeder)
    assert seen == [[0, 1], [2, 3]]
    assert "failing_reader" in "".join(traceback.format_exception(caught.value))
    assert ids(feeder.next_batch()[0]) == [0, 1]


@pytest.mark.parametrize("options", [{}, {"shuffle": 9}, {"shard": (1, 2)}, {"prefetch": 1}])
def test_an_error_names_the_position_in_the_reader(options):
    samples = [(None if index == 13 else index,) for index in range(20)]
    with pytest.raises(SampleError, match=r"^sample 13, "):
        list(Feeder(samples, IDS, batch_size=4, **options))


def test_a_seed_gives_this_order_for_ever():
    feeder = Feeder(counting(10), IDS, batch_size=3, shuffle=4, seed=1)
    assert flat_ids(feeder) == [3, 0, 1, 5, 2, 8, 4, 6, 9, 7]
    assert flat_ids(feeder) == [2, 1, 3, 4, 0, 5, 8, 6, 9, 7]


def test_the_order_depends_only_on_the_seed_and_the_pass():
    def passes(**options):
        feeder = Feeder(counting(50), IDS, **{"batch_size": 5, "shuffle": 20, "seed": 7, **options})
        return [flat_ids(feeder) for _ in range(2)]

    state = random.getstate()
    first, second = passes()
    assert sorted(first) == sorted(second) == list(range(50)) != first != second
    assert passes(batch_size=7, prefetch=2) == [first, second] != passes(seed=8)
    assert passes(seed=None) != passes(seed=None)
    assert passes(shard=(1, 3)) == [first[1::3], second[1::3]]
    assert random.getstate() == state


def test_a_buffer_as_large_as_the_pass_shuffles_uniformly():
    feeder = Feeder(counting(3), IDS, batch_size=3, shuffle=3, seed=0)
    _, counts = np.unique([flat_ids(feeder) for _ in range(1200)], axis=0, return_counts=True)
    assert len(counts) == 6
    assert np.all(np.abs(counts - 200) < 50)


@pytest.mark.parametrize("last_batch", ["keep", "drop", "pad"])
def test_shards_are_disjoint_and_can_take_the_same_steps(last_batch):
    for count in range(20):
        mapped = []

        def note(item, mapped=mapped):
            mapped.append(item)
            return (item,)

        options = {"batch_size": 2, "last_batch": last_batch, "map": note}
        shards = [Feeder(range(count), IDS, shard=(index, 3), **options) for index in range(3)]
        steps = [len(list(shard)) for shard in shards]
        assert steps == [len(shard) for shard in shards]
        assert last_batch == "keep" or len(set(steps)) == 1
        assert len(mapped) == len(set(mapped))
        kept = count - count % 6 if last_batch == "drop" else count
        assert sorted(each for shard in shards for each in flat_ids(shard)) == list(range(kept))


def test_a_reader_may_bring_its_types():
    class Reader(list):
        input_types = IDS

    assert flat_ids(Feeder(Reader([(4,)]), batch_size=2)) == [4]


def test_without_a_length_a_feeder_is_still_true():
    feeder = Feeder(counting(3), IDS, batch_size=2)
    assert feeder
    with pytest.raises(TypeError, match="no len"):
        len(feeder)


def test_threads_that_share_a_feeder_get_each_batch_once():
    def read():
        for sample in counting(80)():
            time.sleep(0.0001)
            yield sample

    feeder = Feeder(read, IDS, batch_size=2)
    with ThreadPoolExecutor(4) as pool:
        batches = pool.map(lambda _: ids(feeder.next_batch()[0]), range(40))
    assert sorted(batches) == [[first, first + 1] for first in range(0, 80, 2)]


def test_a_reader_that_uses_its_own_feeder_gets_an_error():
    def read():
        yield feeder.next_batch()

    feeder = Feeder(read, IDS, batch_size=2)
    with pytest.raises(ValueError, match="already executing"):
        feeder.next_batch()


@pytest.mark.parametrize("slow", ["reader", "map", "consumer"])
def test_stats_show_where_the_time_went(slow):
    def pause(stage, value):
        if stage == slow:
            time.sleep(0.01)
        return value

    def read():
        return (pause("reader", sample) for sample in counting(6)())

    feeder = Feeder(read, IDS, batch_size=1, map=lambda item: pause("map", item))
    for batch in feeder:
        pause("consumer", batch)
    stats = feeder.stats()
    assert (stats["batches"], stats["samples"], stats["upload"]) == (6, 6, 0)
    assert stats[slow] >= 0.05
    assert stats["waiting"] >= 0.99 * (stats["reader"] + stats["map"] + stats["packing"]) > 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch_size": 0}, ValueError, "batch_size must be at least 1"),
        ({"batch_size": 2**62}, ValueError, "batch_size must be at most"),
        ({"batch_size": None}, TypeError, "batch_size must be an integer"),
        ({"last_batch": "wrap"}, ValueError, "last_batch"),
        ({"shuffle": True, "reader": counting(3)}, TypeError, "size of the shuffle buffer"),
        ({"shuffle": -1}, ValueError, "shuffle"),
        ({"seed": "x"}, TypeError, "seed"),
        ({"prefetch": -1}, ValueError, "prefetch"),
        ({"workers": 1.5}, TypeError, "workers"),
        ({"map": 3}, TypeError, "map must be a function"),
        ({"shard": (2, 2)}, ValueError, "index of shard"),
        ({"shard": 2}, TypeError, "pair"),
        ({"shard": (0, 2), "shuffle": 5}, ValueError, "need a seed"),
        ({"device": "tpu"}, ValueError, "unknown device"),
        ({"reader": 3}, TypeError, "the reader must be"),
        ({"reader": "data.csv"}, TypeError, "the reader must be"),
        ({"input_types": None}, TypeError, "input_types is needed"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        Feeder(**{"reader": [], "input_types": IDS, "batch_size": 1, **options})
