"""Datasets with indices, columns, the full shuffle and budgets."""

import json
import random
import tracemalloc
from itertools import islice

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Budget, Feeder, SampleError, array, datasets, from_columns
from support.feeding import IDS, flat_ids, listed

TEXT = {"ids": array((None,), "int32", mask="mask"), "n": array((), "int64")}


class Numbers:
    def __init__(self, count):
        self.count, self.loaded = count, []

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        self.loaded.append(index)
        return (index % self.count,)


class InBulk(Numbers):
    def __getitems__(self, indices):
        self.loaded.append(indices)
        return [(index,) for index in indices]


def order(source, **options):
    feeder = Feeder(source, **{"batch_size": 4, "output": "numpy", **options})
    return [number for (numbers,) in feeder for number in numbers.tolist()]


def test_a_seed_gives_this_permutation_for_ever():
    assert order(Numbers(10), shuffle=True, seed=1) == [0, 1, 5, 9, 3, 4, 2, 7, 8, 6]
    feeder = Feeder(range(10**6), batch_size=5, shuffle=True, seed=1, output="numpy")
    assert next(iter(feeder)).tolist() == [42777, 514529, 555538, 552773, 284524]


def test_a_small_pass_is_shuffled_uniformly():
    feeder = Feeder(range(3), batch_size=3, shuffle=True, seed=0, output="numpy")
    _, counts = np.unique(list(islice(feeder.repeat(), 1200)), axis=0, return_counts=True)
    assert len(counts) == 6
    assert np.all(np.abs(counts - 200) < 50)


@pytest.mark.parametrize("count", [2**16, 2**16 + 1, 300_000])
def test_a_large_pass_is_a_permutation_that_mixes_all_its_parts(count):
    feeder = Feeder(np.arange(count), batch_size=4096, shuffle=True, seed=0, output="numpy")
    got = np.concatenate(list(feeder))
    assert np.array_equal(np.sort(got), np.arange(count))
    for before in (np.arange(count), np.roll(got, 1)):
        cells = np.histogram2d(before, got, 16)[0]
        assert ((cells - cells.mean()) ** 2 / cells.mean()).sum() < 330  # chi-squared of 225


def test_a_hundred_million_indices_need_no_table_and_resuming_seeks():
    data = Numbers(10**8)
    feeder = Feeder(data, [array((), "int64")], 8, shuffle=True, seed=1, output="numpy")
    feeder.load_state_dict({**feeder.state_dict(), "samples": 9 * 10**7, "batches": 10**7})
    tracemalloc.start()
    (numbers,), _ = feeder.next_batch()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (data.loaded, peak < 2**21) == (numbers.tolist(), True)


def test_a_shard_loads_only_its_own_items_and_in_bulk_if_it_can():
    data = InBulk(10)
    options = {"shuffle": True, "seed": 3}
    got = order(data, input_types=IDS, shard=(1, 2), **options)
    assert data.loaded == [got[:4], got[4:]]
    assert got == order(Numbers(10), **options)[1::2]


@pytest.mark.parametrize("shuffle", [0, 4, 30, 99])
def test_a_buffer_gives_one_order_to_every_kind_of_source(shuffle):
    def blocks():
        return ((part,) for part in np.split(np.arange(30), [0, 7, 8, 21]))

    options = {"shuffle": shuffle, "seed": 5, "shard": (1, 2)}
    unpacked = Feeder(range(30), IDS, 4, map=lambda number: (number,), **options)
    sources = [
        Numbers(30),
        lambda: zip(range(30)),
        from_columns((np.arange(30),)),
        from_columns(blocks),
    ]
    assert [order(source, **options) for source in sources] == [flat_ids(unpacked)] * 4


@pytest.mark.parametrize("options", [{}, {"output": "numpy"}])
def test_a_dataset_ends_at_its_length_and_its_errors_are_errors(options):
    class Failing(Numbers):
        def __getitem__(self, index):
            if index == 3:
                raise self.error("item 3")
            return (index,)

    assert len(list(Feeder(Numbers(10), IDS, 1, **options))) == 10
    for Failing.error, raised in [(IndexError, IndexError), (StopIteration, RuntimeError)]:
        with pytest.raises(raised):
            list(Feeder(Failing(10), IDS, 2, **options))


def test_the_error_of_a_dataset_says_which_item_it_was_asked_for():
    class Parsed(list):
        def __getitem__(self, index):
            return (int(super().__getitem__(index)),)

    with pytest.raises(ValueError, match=r"'x' \(raised by the dataset for item 2\)"):
        order(Parsed("01x34"), shuffle=True)


def test_set_epoch_chooses_the_next_pass_and_disturbs_no_loop():
    plain, feeder = (
        Feeder(range(9), batch_size=3, shuffle=True, seed=1, output="numpy") for _ in range(2)
    )
    passes = [listed(list(plain)) for _ in range(4)]
    feeder.set_epoch(2)
    assert feeder.state_dict()["pass"] == 2
    loop = iter(feeder)
    first, state = next(loop), feeder.state_dict()
    feeder.sampler.set_epoch(0)
    assert listed([first, *loop, *feeder, *feeder]) == passes[2] + passes[0] + passes[1]
    for epoch, expected in [(2, passes[2][1:]), (3, passes[3])]:
        feeder.load_state_dict(state)
        feeder.set_epoch(epoch)
        assert listed(list(feeder)) == expected


def test_only_a_call_with_a_new_form_takes_a_list_by_its_indices():
    class Backwards(list):
        def __iter__(self):
            return reversed(self)

    data = Backwards([(1,), (2,)])
    assert (flat_ids(Feeder(data, IDS, 2)), order(data, input_types=IDS)) == ([2, 1], [1, 2])


@pytest.mark.parametrize("shuffle", [True, 4])
def test_the_state_of_a_shuffled_pass_needs_the_same_length(shuffle):
    ten, eleven = (Feeder(list(zip(range(n))), IDS, 2, shuffle=shuffle) for n in (10, 11))
    ten.next_batch()
    with pytest.raises(ValueError, match=r"length=10.*length=11"):
        eleven.load_state_dict(ten.state_dict())


def test_the_state_of_an_unshuffled_pass_has_no_length():
    assert "length" not in Feeder([(0,)], IDS, 1).state_dict()


def test_columns_are_gathered_as_numpy_would(tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "x.npy", rng.integers(0, 256, (50, 2, 3), "u1"))
    columns = {
        "mapped": np.load(tmp_path / "x.npy", "r"),
        "strided": rng.random((4, 100))[::-1, ::2].T,
        "swapped": np.arange(50, dtype=">i2"),
        "listed": list(range(50)),
        "text": np.array([f"w{n}" for n in range(50)]),
    }
    options = {"batch_size": 16, "shuffle": True, "output": "numpy"}
    for batch in Feeder(from_columns(columns), **options):
        rows = batch["listed"]
        assert listed(batch) == {
            name: np.array(all_)[rows].tolist() for name, all_ in columns.items()
        }
    types = {"strided": pc.dense_vector(4), "mapped": array((2, 3), "float16"), "listed": IDS[0]}
    for batch in Feeder(from_columns(columns), types, **options):
        assert np.array_equal(batch["strided"], columns["strided"][batch["listed"]].astype("f4"))
        assert np.array_equal(batch["mapped"], columns["mapped"][batch["listed"]])


@pytest.mark.parametrize("field_type", [array((), "int8"), pc.integer_value(9)])
def test_a_bad_row_of_a_column_is_named(field_type):
    values = np.array([0, 1, 2, 3, 4, 300, 6])
    masked = np.ma.masked_equal(values, 300)
    blocks = from_columns(lambda: [{"x": values[:4]}, {"x": values[4:]}])
    for source in (from_columns({"x": values}), from_columns({"x": masked}), blocks):
        with pytest.raises(SampleError, match=r"^sample 5, slot 0 'x' \(.*\): .*(300|masked)"):
            list(Feeder(source, {"x": field_type}, 3))


def test_bad_columns():
    with pytest.raises(ValueError, match="column 'b' has 2 rows, but column 'a' has 1"):
        from_columns({"a": [1], "b": [1, 2]})
    with pytest.raises(TypeError, match="column 0 must be an array"):
        from_columns((3, 4))
    with pytest.raises(SampleError, match=r"slot 0 'b' .*missing"):
        list(Feeder(from_columns({"a": [1]}), {"b": object}, 1))
    wider = from_columns(lambda: [{"a": [1]}, {"a": [1], "b": [1]}])
    with pytest.raises(ValueError, match="starts at sample 1 has other columns"):
        list(Feeder(wider, batch_size=1))
    with pytest.raises(TypeError, match="size of the shuffle buffer"):
        Feeder(from_columns(list), batch_size=1, shuffle=True)


def test_a_map_cannot_change_the_columns():
    def add_one(row):
        row[0][:] += 1
        return row

    values = np.zeros((2, 1))
    for source in (from_columns((values,)), from_columns(lambda: [(values,)])):
        assert order(source, map=add_one) == [[1], [1]]


@pytest.mark.parametrize("shuffle", [0, 7, True])
def test_a_dataset_reader_gives_its_samples_as_columns(shuffle):
    data = datasets.from_arrays(np.arange(40).reshape(20, 2), np.arange(20))
    feeder = Feeder(data, batch_size=8, shuffle=shuffle, output="numpy")
    values, labels = map(np.concatenate, zip(*feeder, strict=True))
    assert (len(feeder), sorted(labels), values.dtype) == (3, list(range(20)), np.float32)
    assert np.array_equal(values[:, 0], labels * 2)


def texts(count):
    return [{"ids": [n] * (n * 7 % 23), "n": n} for n in range(count)]


def test_a_budget_bounds_the_padded_steps_and_wastes_few():
    budget = Budget(200, by="ids", window=500)
    types = {**TEXT, "ids": array((None,), "int32", multiple=4, mask="mask")}
    batches = list(Feeder(texts(1000), types, budget, seed=1, output="numpy"))
    assert max(batch["ids"].size for batch in batches) <= 200
    assert sum(batch["mask"].sum() for batch in batches) > 0.8 * 200 * len(batches)
    windows = [set(batch["n"] // 500) for batch in batches]
    assert windows == [{0}] * windows.count({0}) + [{1}] * windows.count({1})
    lengths = [batch["ids"].shape[1] for batch in batches[:20]]
    assert sorted(lengths) not in (lengths, lengths[::-1])


def test_a_seed_gives_these_batches_under_a_budget_for_ever():
    feeder = Feeder(texts(9), TEXT, Budget(44, window=6), seed=1, output="numpy")
    assert [batch["n"].tolist() for batch in feeder] == [[0], [2, 3], [4, 1, 5], [8, 6], [7]]


def test_shards_agree_on_a_budgets_batches_though_an_unseeded_map_draws_their_lengths():
    def cropped(n):
        return {"ids": [n] * random.randrange(1, 20), "n": n}

    options = {"map": cropped, "last_batch": "pad", "valid": "real", "output": "numpy"}
    shards = [list(Feeder(range(60), TEXT, Budget(40), shard=(n, 2), **options)) for n in (0, 1)]
    seen = [n for shard in shards for batch in shard for n in batch["n"][batch["real"]]]
    assert (len(shards[0]), sorted(seen)) == (len(shards[1]), list(range(60)))


def test_under_a_budget_short_samples_do_not_get_the_room_of_long_ones():
    samples = [{"ids": [1] * length, "n": 0} for length in [500] + [1] * 499] * 3
    for batch in Feeder(samples, TEXT, Budget(500, window=500), seed=1, output="numpy"):
        # All that lies between the arrays would travel to a GPU with them.
        assert batch["n"].ctypes.data - batch["ids"].ctypes.data < 4 * 500 * (4 + 1)


def test_bad_budgets():
    with pytest.raises(SampleError, match=r"sample 3, slot 0 'ids' .*at most 20 steps.* got 21"):
        list(Feeder(texts(5), TEXT, Budget(20)))
    with pytest.raises(SampleError, match=r"sample 1, slot 1 'n'"):
        list(Feeder(iter([([], 0), ([], None)]), TEXT, Budget(20)))
    with pytest.raises(ValueError, match=r"must be a slot that varies \('ids'\), not 'n'"):
        Feeder([], TEXT, Budget(20, by="n"))
    with pytest.raises(ValueError, match="needs an input type that varies"):
        Feeder([1], batch_size=Budget(20))
    with pytest.raises(TypeError, match="follows from a Budget"):
        len(Feeder([], TEXT, Budget(20)))


def noisy(row):
    return {**row, "ids": row["ids"] + [0] * np.random.randint(3)}


def marked(batch, rng):
    return {**batch, "drawn": rng.integers(9, size=1) + np.random.randint(99)}


def random_job(rng):
    rows = texts(rng.choice([0, 1, rng.randrange(150)]))
    columns = {name: [row[name] for row in rows] for name in TEXT}

    class Rows(list):
        pass

    def blocks():
        return (
            {name: all_[at : at + 9] for name, all_ in columns.items()} for at in range(0, 150, 9)
        )

    streams = [lambda: iter(rows), from_columns(blocks)]
    source = rng.choice([rows, Rows(rows), from_columns(columns), *streams])
    last_batch = rng.choice(["keep", "pad", "drop"])
    return (
        len(rows),
        source,
        {
            "batch_size": rng.choice([rng.randint(1, 20), Budget(90, window=rng.choice([5, 70]))]),
            "shuffle": rng.choice([0, 7] if source in streams else [0, 7, True]),
            "last_batch": last_batch,
            "valid": "real" if last_batch == "pad" else None,
            "seed": rng.randrange(99),
            "map": rng.choice([None, noisy]),
            "map_batch": rng.choice([None, None, marked]),
            "output": "numpy",
        },
    )


def check_random_job(rng, workers):
    (count, source, options), shards = random_job(rng), rng.randint(1, 3)
    seen, steps = [], set()
    for index in range(shards):
        options["shard"] = (index, shards)
        whole = Feeder(source, TEXT, **options)
        state, expected, batches = whole.state_dict(), listed(list(whole)), []
        speed = {"prefetch": rng.choice([0, 2]), "workers": 0 if index else workers}
        with Feeder(source, TEXT, **options, **speed) as feeder:
            while state["pass"] == 0:
                feeder.load_state_dict(json.loads(json.dumps(state)))
                batches += listed(list(islice(feeder, rng.randrange(len(expected) + 2))))
                state = feeder.state_dict()
        assert batches == expected
        steps.add(len(batches))
        for batch in batches:
            seen += batch["n"][: sum(batch.get("real", [1] * len(batch["n"])))]
    assert options["last_batch"] == "keep" or len(steps) == 1
    assert len(seen) == len(set(seen))
    if options["last_batch"] != "drop":
        assert len(seen) == count
    elif not isinstance(options["batch_size"], Budget):
        assert len(seen) == count - count % (shards * options["batch_size"])


def test_every_sample_comes_once_across_shards_and_resuming():
    rng = random.Random(0)
    for _ in range(100):
        check_random_job(rng, workers=0)


@pytest.mark.subprocess
@pytest.mark.parametrize("count", [2, pytest.param(60, marks=pytest.mark.heavy)])
def test_workers_change_no_batch(count):
    rng = random.Random(1)
    for _ in range(count):
        check_random_job(rng, workers=2)
