"""fastnet's minibatches, reader thread and kernels. F1 to F11 name faults of the original."""

import gc
import threading
import time

import numpy as np
import pytest

from paddle_compat import Feeder, dense_vector, integer_value
from paddle_compat.providers import fastnet
from paddle_compat.providers.fastnet import (
    BatchData,
    ParallelDataProvider,
    copy_to_gpu,
    gpu_partial_copy_to,
    logreg_cost_multiview,
)

F_B = np.array(
    [
        (0.7, 0.2, 0.1),
        (0.1, 0.3, 0.6),
        (0.3, 0.6, 0.1),
        (0.2, 0.5, 0.3),
        (0.4, 0.5, 0.1),
        (0.5, 0.25, 0.25),
    ]
).T


class Counting(fastnet.DataProvider):
    """Five cases a chunk, whose one feature is `100 * chunk + 10 * view + case`."""

    def __init__(self, chunks=1, views=1, rng=0):
        super().__init__(".", range(chunks), rng=rng)
        self.multiview, self.num_view = views > 1, views
        self.buffer = np.empty((1, 5 * views), np.float32)

    def get_next_batch(self):
        cases = 10 * np.arange(self.num_view)[:, None] + np.arange(5)
        self.buffer[:] = 100 * self.get_next_index() + cases.ravel()
        return BatchData(self.buffer, np.arange(5), self.curr_epoch)


def take(provider, *sizes):
    batches = [provider.get_next_batch(size) for size in sizes]
    return [(batch.data.get()[0].tolist(), batch.epoch, batch.at_end) for batch in batches]


def test_f3_example_f_a_is_stamped_with_its_own_epoch(device):
    with ParallelDataProvider(Counting()) as provider:
        assert take(provider, 2, 2) == [([0, 1], 1, False), ([2, 3], 1, False)]
        assert (provider.index, provider.curr_epoch) == (4, 1)
        last = provider.get_next_batch(2)
        assert (provider.index, provider.curr_epoch) == (0, 2)
        assert take(provider, 2) == [([0, 1], 2, False)]
    assert (last.data.shape, last.labels.shape, last.data.device) == ((1, 1), (1,), device.name)
    assert (last.data.get().tolist(), last.labels.get().tolist()) == ([[4]], [4])
    assert (last.epoch, last.at_end, last.batch_index) == (1, True, 1)


def test_f2_example_f_a_in_two_views(device):
    assert take(ParallelDataProvider(Counting(views=2)), 2, 2, 2, 2) == [
        ([0, 1, 10, 11], 1, False),
        ([2, 3, 12, 13], 1, False),
        ([4, 14], 1, True),
        ([0, 1, 10, 11], 2, False),
    ]


def test_f1_a_large_multiview_batch_loses_no_case(device):
    whole = [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]
    batches = take(ParallelDataProvider(Counting(views=2)), 8, 8, 8)
    assert batches == [(whole, epoch, True) for epoch in (1, 2, 3)]


def test_epochs_are_reshuffled_and_minibatches_never_span_chunks():
    batches = take(ParallelDataProvider(Counting(chunks=6)), *[3, 4] * 12)
    assert [len(values) for values, _, _ in batches] == [3, 2] * 12
    assert [at_end for _, _, at_end in batches] == ([False] * 11 + [True]) * 2
    first, second = ([x for row, epoch, _ in batches if epoch == e for x in row] for e in (1, 2))
    assert first != second
    assert sorted(first) == sorted(second) == [100 * c + i for c in range(6) for i in range(5)]


def test_a_chunk_is_uploaded_once_and_cut_on_the_device(gpu):
    provider = ParallelDataProvider(Counting())
    writes, reads = gpu.counters.writes, gpu.counters.reads
    batches = [provider.get_next_batch(1) for _ in range(5)]
    assert (gpu.counters.writes - writes, gpu.counters.reads - reads) == (2, 0)
    assert [batch.data.get().item() for batch in batches] == [0, 1, 2, 3, 4]


def test_f4_the_readers_error_comes_after_the_good_chunks():
    class Failing:  # It also keeps no count of its chunks.
        def reset(self):
            self.epochs = iter([1, 1, 2])

        def get_next_batch(self):
            for epoch in self.epochs:
                return BatchData([[epoch]], [0], epoch)
            raise OSError("disk gone")

    provider = ParallelDataProvider(Failing())
    for _ in range(2):
        provider.reset()
        assert take(provider, 1, 1, 1) == [([1], 1, False), ([1], 1, True), ([2], 2, False)]
        for _ in range(2):
            with pytest.raises(OSError, match="disk gone"):
                provider.get_next_batch(1)


def test_f5_reset_waits_for_the_reader_and_drops_its_chunks(monkeypatch):
    monkeypatch.setattr("paddle_compat.feeding.background._JOIN_SECONDS", 0.001)
    reading = threading.Event()

    class Slow(Counting):
        def get_next_batch(self):
            if self.curr_batch_index == 1 and not reading.is_set():
                reading.set()
                time.sleep(0.2)
            return super().get_next_batch()

    provider = ParallelDataProvider(Slow(chunks=3))
    provider.get_next_batch(2)
    assert reading.wait(30)
    provider.reset()
    time.sleep(0.25)
    assert provider.dp.curr_batch_index == 0
    assert sorted(row[0] for row, _, _ in take(provider, 5, 5, 5)) == [0, 100, 200]


def test_f5_the_thread_starts_late_and_ends_on_close_or_drop():
    before = set(threading.enumerate())
    provider = ParallelDataProvider(Counting())
    assert set(threading.enumerate()) <= before
    provider.get_next_batch(1)
    (thread,) = set(threading.enumerate()) - before
    assert thread.daemon
    provider.close()
    provider.close()
    assert not thread.is_alive()
    with pytest.raises(RuntimeError, match="closed"):
        provider.get_next_batch(1)
    provider.reset()
    assert take(provider, 1) == [([0], 1, False)]
    del provider
    gc.collect()
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("size", [0, -1, 1.5, "2"])
def test_bad_batch_sizes(size):
    with pytest.raises(ValueError, match="batch_size"):
        ParallelDataProvider(Counting()).get_next_batch(size)


@pytest.mark.parametrize(("columns", "labels"), [(0, []), (4, [0, 1]), (1, [0, 1])])
def test_a_chunk_must_match_its_labels(columns, labels):
    inner = Counting()
    inner.get_next_batch = lambda: BatchData(np.zeros((2, columns)), labels, 1)
    with pytest.raises(ValueError, match="labels"):
        ParallelDataProvider(inner).get_next_batch(1)


def test_partial_copy_clips_and_leaves_the_rest(device):
    x, y = copy_to_gpu(np.arange(12).reshape(3, 4)), copy_to_gpu(np.full((3, 3), -1))
    gpu_partial_copy_to(x, y, 1, 99, 2, 99)
    assert y.get().tolist() == [[6, 7, -1], [10, 11, -1], [-1, -1, -1]]
    gpu_partial_copy_to(x, x, 0, 3, 1, 4)
    assert x.get().tolist() == [[1, 2, 3, 3], [5, 6, 7, 7], [9, 10, 11, 11]]


def test_f9_partial_copy_checks_its_arguments(device):
    x, y = copy_to_gpu(np.ones((3, 4))), copy_to_gpu(np.zeros((2, 2)))
    for block, message in [
        ((0, 3, 0, 1), "fit"),
        ((-1, 1, 0, 1), "row_from"),
        ((0, 1, -1, 1), "col"),
    ]:
        with pytest.raises(ValueError, match=message):
            gpu_partial_copy_to(x, y, *block)
    with pytest.raises(ValueError, match="float32"):
        gpu_partial_copy_to(np.ones((2, 2)), np.ones((2, 2), "f4"), 0, 1, 0, 1)
    with pytest.raises(ValueError, match="same device"):
        gpu_partial_copy_to(x, np.ones((2, 2), "f4"), 0, 1, 0, 1)
    for empty in [(1, 1, 0, 4), (0, 3, 9, 12), (2, 1, 0, 1)]:
        gpu_partial_copy_to(x, y, *empty)
    assert not y.get().any()


def test_example_f_b(device):
    cost, correct = logreg_cost_multiview(copy_to_gpu([0, 2]), copy_to_gpu(F_B), 3)
    np.testing.assert_allclose(cost, [[0.356675], [0.510826]], atol=1e-6)
    assert correct == 1


@pytest.mark.parametrize(("classes", "cases", "views"), [(1100, 2, 3), (3, 1100, 12), (2, 0, 4)])
def test_f10_any_size_and_ties(device, classes, cases, views):
    rng = np.random.default_rng(0)
    output = rng.integers(1, 4, (classes, views, cases)) / 4  # full of ties
    labels = rng.integers(min(classes, 3), size=cases)
    winners = [max(votes, key=votes.count) for votes in output.argmax(axis=0).T.tolist()]
    cost, correct = logreg_cost_multiview(labels, output.reshape(classes, views * cases), views)
    assert correct == np.sum(winners == labels)
    np.testing.assert_allclose(cost[:, 0], -np.log(output[labels, 0, np.arange(cases)]), atol=1e-6)


@pytest.mark.parametrize("labels", [[0, 3], [0, -1], [0, 0.5], [0, np.nan], [0, 1, 2]])
def test_f10_labels_are_checked(labels):
    with pytest.raises(ValueError, match="label"):
        logreg_cost_multiview(labels, F_B, 3)


def test_f11_hits_count_cases_and_not_views(device):
    cost, correct = logreg_cost_multiview([0, 1], np.tile(np.eye(2), 10), 10)
    assert correct / len(cost) == 1


def test_arguments_have_cases_in_rows_and_a_label_for_each_view(device):
    values, ids = fastnet.to_arguments(BatchData(np.arange(12).reshape(3, 4), [7, 5], 1))
    assert values.copyToNumpyMat().tolist() == np.arange(12).reshape(3, 4).T.tolist()
    assert list(ids) == [7, 5, 7, 5]
    assert values.isGpu() == ids.isGpu() == device.is_gpu
    with pytest.raises(ValueError, match="whole number"):
        fastnet.to_arguments(BatchData(np.zeros((3, 4)), [1, 2, 3], 1))


@pytest.mark.parametrize("wrap", [ParallelDataProvider, lambda inner: inner])
def test_each_pass_has_every_case_once(device, wrap):
    provider = wrap(Counting(chunks=2, views=2))
    everything = sorted(100 * c + 10 * v + i for c in range(2) for v in range(2) for i in range(5))
    feeder = Feeder(fastnet.reader(provider), [dense_vector(1), integer_value(5)], batch_size=6)
    for make_pass, heights in [
        (lambda: fastnet.iter_arguments(provider, 3), [6, 4, 6, 4]),
        (lambda: feeder, [6, 6, 6, 2]),
    ]:
        next(iter(make_pass()))  # An abandoned pass must not shorten the next.
        for _ in range(2):
            batches = [(values.copyToNumpyMat()[:, 0], list(ids)) for values, ids in make_pass()]
            assert [len(ids) for _, ids in batches] == heights
            assert all((values % 10 == ids).all() for values, ids in batches)
            assert sorted(np.concatenate([values for values, _ in batches])) == everything
