"""Allocation, copies and the caches behind them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from paddle_compat.devices.pools import size_class
from paddle_compat.errors import DeviceMemoryError


@pytest.mark.parametrize("count", [0, 1, 1000, 1_500_001])
def test_round_trip(gpu, count):
    values = np.arange(count, dtype=np.int32)
    np.testing.assert_array_equal(gpu.from_host(values).clone().read().ravel(), values)


def test_copy_and_zero_touch_only_their_range(gpu):
    tensor = gpu.from_host(np.arange(1, 9))
    tensor.view(5, 2, 1).copy_from(tensor.view(1, 2, 1))
    tensor.view(2, 2, 1).zero()
    assert tensor.read().ravel().tolist() == [1, 2, 0, 0, 5, 2, 3, 8]


def test_the_source_of_a_write_may_change_at_once(gpu):
    """Enough writes to go round the staging ring twice."""
    source = np.empty((1, 30_000), np.float32)
    target = gpu.empty(80, source.size)
    for row in range(target.rows):
        source[:] = row
        target.row_slice(row, row + 1).write(source)
    assert (target.read() == np.arange(target.rows)[:, None]).all()


def test_size_classes_waste_at_most_a_quarter():
    for nbytes in np.unique(np.geomspace(512, 2**40, 2000).astype(np.int64)).tolist():
        assert nbytes <= size_class(nbytes) <= nbytes * 1.25
        assert size_class(size_class(nbytes)) == size_class(nbytes)


def test_a_steady_loop_asks_the_driver_for_nothing(gpu):
    def step(rows):
        return gpu.zeros(rows, 100).clone()

    step(1000)
    before = gpu.driver_allocations
    for rows in range(990, 1010):
        step(rows)
    assert gpu.driver_allocations == before


def test_a_view_keeps_its_block_from_reuse(gpu):
    view = gpu.from_host([1.0, 2.0, 3.0]).view(1, 2, 1)
    others = [gpu.zeros(3, 1) for _ in range(50)]
    assert view.handle not in {other.handle for other in others}
    assert view.read().ravel().tolist() == [2, 3]


def test_a_block_that_is_freed_on_another_thread_is_reused(gpu):
    held = [gpu.zeros(123, 45)]
    handle = held[0].handle
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
    assert gpu.empty(123, 45).handle == handle


def test_threads_share_a_device(gpu):
    def work(value):
        total = gpu.zeros(1, 50)
        for _ in range(100):
            gpu.kernels.add_scaled(1, 50, total, gpu.from_host([value] * 50), 2.0)
        return np.unique(total.read()).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [1.0, 2.0, 3.0, 4.0])) == [[200], [400], [600], [800]]


def test_spare_memory_is_released_only_after_its_work(gpu):
    kept = gpu.from_host([5.0] * 1000).clone()
    assert gpu.live_allocations > gpu.allocations_in_use
    gpu.release_spare_memory()
    assert gpu.live_allocations == gpu.allocations_in_use
    assert (kept.read() == 5).all()


@pytest.mark.parametrize("nbytes", [2**42, 2**70])
def test_the_device_goes_on_after_running_out_of_memory(gpu, nbytes):
    kept = gpu.from_host([1.0, 2.0])
    with pytest.raises(DeviceMemoryError, match=f"{gpu.name}.*{nbytes:,}"):
        gpu.allocate(nbytes)
    assert kept.clone().read().ravel().tolist() == [1, 2]
