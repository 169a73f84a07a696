"""Uses that could hang, run on, or change a batch behind its holder's back."""

import collections
import itertools
import os
import pickle
import random
import warnings

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Feeder, SampleError
from paddle_compat.feeding import seeding
from paddle_compat.feeding.workers import segments
from support.feeding import IDS, counting, flat_ids, ids, run_program


def test_a_reader_on_the_prefetch_thread_gets_a_state_and_cannot_move_its_feeder():
    def read():
        yield (feeder.state_dict()["samples"],)
        feeder.next_batch()

    feeder = Feeder(read, IDS, batch_size=1, prefetch=1)
    assert ids(feeder.next_batch()[0]) == [0]
    with pytest.raises(RuntimeError, match="inside its own reader"):
        feeder.next_batch()


@pytest.mark.parametrize("options", [{}, {"map": lambda item: item}, {"input_types": None}])
@pytest.mark.parametrize("container", [list, tuple])
def test_a_shuffled_sample_nested_nine_deep_and_ten_wide_is_refused(options, container):
    field = 1.0
    for _ in range(9):
        field = container([field] * 10)
    options = {"input_types": [pc.dense_vector(10)], "shuffle": 2, **options}
    with pytest.raises(SampleError, match=r"^sample 0"):
        list(Feeder(lambda: [(field,)], batch_size=1, **options))


@pytest.mark.heavy
@pytest.mark.parametrize("vector", [pc.Vector, pc.IVector])
def test_an_endless_iterable_makes_no_vector(vector):
    with pytest.raises(OverflowError, match="must end within 33554432 items"):
        vector.create(itertools.count())


def test_a_bad_sample_in_the_shuffle_buffer_fails_in_its_turn():
    order = flat_ids(Feeder(counting(20), IDS, batch_size=1, shuffle=8, seed=1))
    samples, seen = [(None if n == 5 else n,) for n in range(20)], []
    with pytest.raises(SampleError, match=r"^sample 5, "):
        seen.extend(ids(args)[0] for args in Feeder(samples, IDS, 1, shuffle=8, seed=1))
    assert seen == order[: order.index(5)] != []


def test_frames_pass_through_the_shuffle_buffer():
    images = [(np.zeros((2, 3)),), (np.zeros(6),), (np.zeros((3, 2)),)]
    [args] = Feeder(images[:2], [pc.dense_vector(6)], 3, shuffle=3)
    assert (args.getSlotFrameHeight(0), args.getSlotFrameWidth(0)) == (2, 3)
    with pytest.raises(SampleError, match="like the rest of the batch"):
        list(Feeder(images, [pc.dense_vector(6)], 3, shuffle=3))


def test_the_id_of_no_word_passes_where_old_programs_give_it():
    words = [[0xFFFFFFFF, -1, 2], np.array([0xFFFFFFFF], "u4"), np.array([0xFFFFFFFF, -1])]
    types = [pc.integer_value_sequence(3)]
    source = pc.provider(types, should_shuffle=False)(lambda settings, file: zip(words))(["f"])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        batches = [pc.DataProviderConverter(types)(zip(words)), *Feeder(source, batch_size=3)]
    assert [ids(batch) for batch in batches] == [[-1, -1, 2, -1, -1, -1]] * 2


def eager_provider(count, read):
    @pc.provider(IDS, min_pool_size=0)
    def numbers(settings, file):
        for number in range(count):
            read.append(number)
            yield number

    return Feeder(numbers(["f"]), batch_size=4, seed=1)


def test_a_min_pool_size_of_zero_starts_at_once_and_then_fills_its_pool():
    read = []
    eager_provider(200, read).next_batch()
    assert read == [0, 1, 2, 3]
    order = flat_ids(eager_provider(200, []))
    assert sorted(order) == list(range(200))
    assert max(place - number for place, number in enumerate(order)) > 50


def test_a_state_from_before_that_finishes_its_pass_in_the_old_order():
    whole = pc.provider(IDS)(lambda settings, file: iter(range(20)))
    old = Feeder(whole(["f"]), batch_size=4, seed=1)
    old.next_batch()
    state = old.state_dict()
    old.load_state_dict(state)
    resumed, fresh = eager_provider(20, []), eager_provider(20, [])
    resumed.load_state_dict(state)
    assert resumed.state_dict() == state
    assert flat_ids(resumed) == flat_ids(old)
    list(fresh)
    assert flat_ids(resumed) == flat_ids(fresh) != flat_ids(old)


def test_the_quick_generator_is_numpys_own():
    for key in [(0,), (1, 2, 3), (-5, 2**70, 12), (123456789012345, 10, 10**8, "batch")]:
        quick, plain = seeding.generator(*key), np.random.default_rng(seeding.entropy(*key))
        assert quick.random() == plain.random()
        assert quick.spawn(1)[0].random() == plain.spawn(1)[0].random()
        copy = pickle.loads(pickle.dumps(quick))
        assert copy.random() == plain.random()
        if np.lib.NumpyVersion(np.__version__) >= "2.0.0":  # NumPy 1 pickles no seed
            assert copy.spawn(1)[0].random() == plain.spawn(1)[0].random()


class Noisy:
    def __len__(self):
        return 6

    def __getitem__(self, index):
        return random.random() + np.random.rand(), os.getpid(), f"item {index}"


@pytest.mark.subprocess
def test_a_dataset_is_loaded_in_the_workers_and_draws_alike_there():
    def one_pass(workers):
        with Feeder(Noisy(), batch_size=2, seed=1, workers=workers, output="numpy") as feeder:
            return [np.concatenate(parts).tolist() for parts in zip(*feeder, strict=True)]

    state = random.getstate()
    (here, own, names), (there, others, same_names) = one_pass(0), one_pass(1)
    assert (here, names, random.getstate()) == (there, same_names, state)
    assert set(own) == {os.getpid()} != set(others)


@pytest.mark.parametrize("draw", [random.random, np.random.rand, np.random.randn])
def test_a_dataset_that_seldom_draws_is_seeded_too(draw):
    class Seldom(list):
        def __getitem__(self, index):
            return draw() if index in (3, 5) else 0.0

    def rest(batches):
        feeder = Feeder(Seldom(range(6)), batch_size=1, seed=1, output="numpy")
        feeder.load_state_dict({**feeder.state_dict(), "samples": batches, "batches": batches})
        return [batch.item() for batch in feeder]

    assert rest(0)[3:] == rest(2)[1:] == rest(3) != [0, 0, 0]


@pytest.mark.subprocess
def test_seeding_leaves_the_loops_own_draws_as_they_would_be():
    def draws(steps):
        random.seed(1)
        np.random.seed(1)
        # A normal number comes with a spare one, which the next draw takes.
        kinds = [np.random.normal, lambda: random.gauss(0, 1), float, float, np.random.rand]
        return [kinds[step % 7 % 5]() for step, _ in enumerate(steps)]

    def noisy(item):
        return (int(np.random.normal() + random.gauss(0, 1) > 0),)

    assert draws(Feeder(counting(40), IDS, 1, map=noisy, seed=2)) == draws(range(40))


def test_workers_get_a_dataset_again_when_its_length_has_changed():
    dataset = collections.UserList([0, 1, 2])
    with Feeder(dataset, batch_size=3, workers=1, output="numpy") as feeder:
        assert next(iter(feeder)).tolist() == [0, 1, 2]
        del dataset[0]
        assert next(iter(feeder)).tolist() == [1, 2]


def test_a_worker_maps_a_file_that_the_dataset_has_mapped(tmp_path):
    class Mapped(list):
        def __getitem__(self, index):
            return self.values[index], self.values.filename is not None

    np.save(tmp_path / "x.npy", np.arange(6).reshape(3, 2))
    data = Mapped(range(3))
    data.values = np.load(tmp_path / "x.npy", "r")
    with Feeder(data, batch_size=3, workers=1, output="numpy") as feeder:
        [(values, is_mapped)] = feeder
    assert (values.tolist(), is_mapped.all()) == (data.values.tolist(), True)


@pytest.mark.subprocess
def test_a_batch_from_workers_stays_as_it_is_in_a_forked_child():
    program = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        types = [integer_value(99)]
        feeder = Feeder(range(40), types, 2, map=lambda item: (item,), workers=1)
        held = feeder.next_batch()[0]
        read_end, write_end = os.pipe()
        if (child := os.fork()) == 0:
            os.read(read_end, 1)
            print(list(held[0]))
            os._exit(0)
        del held
        later = [feeder.next_batch()[0][0][0] for _ in range(15)]
        os.write(write_end, b"x")
        os.waitpid(child, 0)
        print(later == list(range(2, 32, 2)))
    """
    assert run_program(program) == "[0, 1]\nTrue\n"


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="it needs Linux")
def test_shared_memory_is_no_file_even_without_pythons_memfd_create(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    _, descriptor = segments.create(64, 1)
    assert os.readlink(f"/proc/self/fd/{descriptor}").startswith("/memfd:")
    os.close(descriptor)
