"""`@provider` with each of its options, handed to a Feeder."""

import itertools
import warnings

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import CacheType, Feeder, SampleError, UnsupportError, provider
from paddle_compat.feeding.provider import source as provider_source
from paddle_compat.feeding.provider import wrapper as old
from support.feeding import IDS, flat_ids, id_batches, ids, read_slot

WORDS = [pc.integer_value_sequence(99)]


def numbers(settings, file):
    """A file is a range."""
    yield from file


def feeder_of(samples, types=IDS, batch_size=4, **options):
    decorated = provider(types, **{"should_shuffle": False, **options})(numbers)
    return Feeder(decorated([samples]), batch_size=batch_size, seed=0)


def test_the_hook_gets_the_files_and_the_args_and_sets_the_types():
    def hook(settings, file_list, is_train, start, **rest):
        settings.seen = (file_list, is_train, rest)
        settings.start = start
        settings.input_types = {"word": WORDS[0], "unused": IDS[0], "label": IDS[0]}
        settings.logger.debug("ready")

    @provider(init_hook=hook)
    def process(settings, file):
        yield {"word": [settings.start], "label": len(file)}

    data = process(["a", "bc"], is_train=False, input_order=["label", "word"], start=5)
    assert data.seen == (["a", "bc"], False, {"input_order": ["label", "word"]})
    [batch] = Feeder(data, batch_size=4)
    assert (ids(batch, 0), batch["word"].getData()) == ([1, 2], [5, 5])
    assert list(data.generator(data, "a")) == [[1, [5]]]
    assert process.__name__ == "process"
    with pytest.raises(ValueError, match="no input type for the data layer 'pixel'"):
        process([], input_order=["pixel"], start=0)


def test_the_hook_may_use_the_file_list_for_its_own_ends():
    def hook(settings, file_list, **rest):
        file_list.pop()
        settings.file_list = ["what the files list"]

    data = provider(IDS, should_shuffle=False, init_hook=hook)(numbers)([range(2), range(2, 3)])
    assert flat_ids(Feeder(data, batch_size=2)) == [0, 1, 2]


def test_sizes_past_any_count_mean_the_whole_pass():
    pooled = feeder_of(range(5), should_shuffle=True, pool_size=10**30)
    shuffled = Feeder(list(zip(range(5))), IDS, 2, shuffle=10**30)
    assert sorted(flat_ids(pooled)) == sorted(flat_ids(shuffled)) == list(range(5))


def test_the_older_ways_to_give_types():
    by_keyword = provider(slots=[old.IndexSlot(9)])(numbers)
    by_hook = provider(init_hook=lambda settings, **_: setattr(settings, "slots", IDS))(numbers)
    for decorated in (by_keyword, by_hook):
        assert flat_ids(Feeder(decorated([range(3)], is_train=False), batch_size=2)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("input_type", "samples", "expected"),
    [
        (IDS[0], [3, (4,), [5], 6], ([3, 4, 5, 6], None)),
        (
            WORDS[0],
            [[3], [4, 5], ([6, 7],), [[]], [8], []],
            ([3, 4, 5, 6, 7, 8], [0, 1, 3, 5, 5, 6, 6]),
        ),
        (pc.dense_vector(1), [[1.0], ([2.0],), 3.0], ([[1], [2], [3]], None)),
        (pc.sparse_float_vector(3), [[(1, 2)], ([(0, 1)],)], ([[(1, 2)], [(0, 1)]], None)),
        (pc.dense_vector_sequence(1), [(iter([[1], [2]]),)], ([[1], [2]], [0, 2])),
    ],
)
def test_a_lone_field_may_be_bare(input_type, samples, expected):
    [batch] = feeder_of(samples, [input_type], batch_size=9)
    assert read_slot(batch)[:2] == expected


def test_an_image_sets_no_frame_and_must_have_the_declared_size():
    [batch] = feeder_of([np.ones((2, 2, 3))], [pc.dense_vector(12)])
    assert (batch[0].shape, batch.getSlotFrameHeight()) == ((1, 12), 0)
    with pytest.raises(SampleError, match="expected 12 values, got 2x2 values"):
        list(feeder_of([np.ones((2, 2))], [pc.dense_vector(12)]))


@pytest.mark.parametrize(
    ("should_shuffle", "is_train", "shuffles"),
    [(None, True, True), (None, False, False), ("On", False, True), (0, True, False)],
)
def test_should_shuffle(should_shuffle, is_train, shuffles):
    decorated = provider(IDS, should_shuffle=should_shuffle)(numbers)
    order = flat_ids(Feeder(decorated([range(30), range(30, 60)], is_train=is_train), batch_size=7))
    assert sorted(order) == list(range(60))
    assert (order != sorted(order)) == shuffles


def test_r14_a_bad_sample_is_named_or_skipped():
    @provider({"words": WORDS[0], "label": IDS[0]})
    def process(settings, file):
        for index in range(20):
            yield {"words": 5 if index == 13 else [1], "label": index}

    data = process(["a.txt"])
    with pytest.raises(SampleError, match=r"sample 13 of 'a.txt', slot 0 'words'"):
        list(Feeder(data, batch_size=4))
    data.check_fail_continue = True
    with pytest.raises(SampleError):
        list(Feeder(data, batch_size=4))
    data.check = True
    with pytest.warns(UserWarning, match="skipped sample 13") as caught:
        labels = [label for batch in Feeder(data, batch_size=4) for label in ids(batch, 1)]
    assert (sorted(labels), len(caught)) == ([*range(13), *range(14, 20)], 1)


@pytest.mark.parametrize(
    ("sample", "message"),
    [((9, []), "got 9"), ((0, [1, 0, 1]), "column 1 twice"), ((0, [], "more"), "2 fields, got 3")],
)
def test_check_refuses_what_is_otherwise_let_through(sample, message):
    types = [pc.integer_value(2), pc.sparse_binary_vector(2)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        feeder = feeder_of([sample] * 2, types)
        assert flat_ids(feeder) + flat_ids(feeder) == [sample[0]] * 4
    assert len(caught) == (sample[0] == 9)
    with pytest.raises(SampleError, match=message):
        list(feeder_of([sample], types, check=True))


def test_r16_a_pool_smaller_than_a_batch():
    order = flat_ids(feeder_of(range(20), batch_size=8, pool_size=3, should_shuffle=True))
    assert sorted(order) == list(range(20)) != order


@pytest.mark.parametrize(
    ("options", "bound", "pool"),
    [
        ({"pool_size": 16}, {}, 16),
        ({"pool_size": 16, "min_pool_size": 99}, {}, 16),
        ({}, {"POOL_SAMPLES": 500}, 500),
        ({}, {"POOL_BYTES": 152 * 300}, 300),
        ({"min_pool_size": 700}, {"POOL_SAMPLES": 500}, 700),
    ],
)
def test_r17_an_endless_provider(options, bound, pool, monkeypatch):
    for name, value in bound.items():
        monkeypatch.setattr(provider_source, name, value)
    yields = itertools.count()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        feeder = feeder_of(yields, should_shuffle=True, **options)
        assert len({each for _ in range(3) for each in ids(feeder.next_batch()[0])}) == 12
    assert next(yields) == pool + 12
    assert ["memory bound" in str(each.message) for each in caught] == [True] * len(bound)


def test_a_small_pool_still_mixes_the_files():
    files = [range(start, start + 10) for start in range(0, 500, 10)]
    order = flat_ids(Feeder(provider(IDS, pool_size=2)(numbers)(files), batch_size=9, seed=0))
    assert sorted(order) == list(range(500))
    assert len({each // 10 for each in order[:20]}) > 8


@pytest.mark.parametrize(
    ("may_exceed", "expected"),
    [(True, [[0, 3, 6], [0, 1, 5], [0, 0, 2]]), (False, [[0, 3], [0, 3, 4], [0, 4], [0, 0, 2]])],
)
def test_calc_batch_size(may_exceed, expected):
    samples = [[1] * length for length in (3, 3, 1, 4, 0, 2)]
    options = {"calc_batch_size": lambda fields: len(fields[0]), "can_over_batch_size": may_exceed}
    assert [read_slot(batch)[1] for batch in feeder_of(samples, WORDS, **options)] == expected


def test_sizes_that_cannot_be_batched():
    with pytest.raises(SampleError, match=r"sample 0 .*at most 4.*got 5"):
        list(feeder_of([1], calc_batch_size=lambda _: 5, can_over_batch_size=False))
    with pytest.raises(SampleError, match="expected a count from calc_batch_size, got -1"):
        list(feeder_of([1], calc_batch_size=lambda _: -1))


def test_the_cache_reads_once_and_a_cold_one_gives_the_same_order():
    opened = []

    @provider([pc.integer_value_sequence(99)], cache=CacheType.CACHE_PASS_IN_MEM, pool_size=3)
    def process(settings, file):
        opened.append(file)
        reused = [0]
        for reused[0] in file:
            yield reused

    files = [range(20), range(20, 40)]
    feeder = Feeder(process(files), batch_size=4)
    next(iter(feeder))  # an abandoned pass must not leave half a cache
    assert sorted(flat_ids(feeder)) == list(range(40))
    opened.clear()
    state, warm = feeder.state_dict(), flat_ids(feeder)
    assert (sorted(warm), opened) == (list(range(40)), [])
    cold = Feeder(process(files), batch_size=4)
    cold.load_state_dict(state)
    assert flat_ids(cold) == warm


@pytest.mark.parametrize("workers", [0, 1])
def test_a_provider_with_the_feeders_own_options(workers):
    data = provider(IDS)(numbers)([range(9)])
    options = {"seed": 1, "last_batch": "pad", "prefetch": 1, "map": lambda item: (item + 10,)}
    shards = [Feeder(data, batch_size=2, shard=(i, 2), workers=workers, **options) for i in (0, 1)]
    assert [len(id_batches(shard)) for shard in shards] == [3, 3]
    assert sorted(flat_ids(shards[0]) + flat_ids(shards[1])) == list(range(10, 19))
    with pytest.raises(ValueError, match="need a seed"):
        Feeder(data, batch_size=2, shard=(0, 2))


def test_mistakes_in_a_provider():
    with pytest.raises(TypeError, match="needs its brackets"):
        provider(numbers)
    with pytest.raises(ValueError, match="'numbers' has no input types"):
        provider()(numbers)([])
    with pytest.raises(TypeError, match=r"Feeder\(numbers\("):
        Feeder(provider(IDS)(numbers), batch_size=1)
    with pytest.raises(TypeError, match="must yield samples"):
        list(Feeder(provider(IDS)(lambda settings, file: None)("a"), batch_size=1))
    with pytest.raises(ValueError, match="cache must be"):
        feeder_of([], cache=7)
    with pytest.warns(UserWarning, match="no option pool"):
        provider(IDS, pool=3)
    with pytest.warns(UserWarning, match="should_shuffle='123'"):
        feeder_of([], should_shuffle="123")


def test_a_provider_of_the_first_generation():
    @old.init_hook_wrapper
    def hook(obj, size, file_list):
        obj.slots = [old.IndexSlot(size), old.DenseSlot(len(file_list))]

    decorated = old.provider(init_hook=hook, use_seq=True, should_shuffle=False)(numbers)
    samples = [([], [[0.5]]), ([[1], [2, 3]], [[1.5], [2.5]])]
    [batch] = Feeder(decorated(samples, load_data_args={"size": 9}), batch_size=2)
    assert read_slot(batch, 0) == ([1, 2, 3], [0, 0, 3], [0, 1, 3])
    assert read_slot(batch, 1) == ([[0.5], [1.5], [2.5]], [0, 1, 3], None)
    with pytest.raises(UnsupportError, match="GeneralPyDataProvider"):
        type("Mine", (old.GeneralPyDataProvider,), {"__module__": __name__})
