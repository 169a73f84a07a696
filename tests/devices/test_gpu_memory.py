"""Allocation, copies and the caches behind them."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import paddle_compat
from paddle_compat.devices.pools import size_class
from paddle_compat.errors import DeviceMemoryError
from support.back_ends import double_variable, require_device, require_double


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
    paddle_compat.empty_cache()
    assert gpu.live_allocations == gpu.allocations_in_use
    assert (kept.read() == 5).all()


@pytest.mark.parametrize("nbytes", [2**42, 2**70])
def test_the_device_goes_on_after_running_out_of_memory(gpu, nbytes):
    kept = gpu.from_host([1.0, 2.0])
    with pytest.raises(DeviceMemoryError, match=f"{gpu.name}.*{nbytes:,}"):
        gpu.allocate(nbytes)
    assert kept.clone().read().ravel().tolist() == [1, 2]


@contextmanager
def with_room_for(cuda, nbytes):
    """The double, with an empty cache and only that much memory free."""
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    ask = require_double().cuMemGetInfo_v2
    cuda.release_spare_memory()
    cuda.driver.call(ask, ctypes.byref(free), ctypes.byref(total))
    with double_variable("double_memory_bytes", total.value - free.value + nbytes, ctypes.c_size_t):
        yield


def test_spare_blocks_make_room_on_a_full_card(cuda):
    with with_room_for(cuda, 10_000_000):
        first = cuda.allocate(6_000_000)
        with pytest.raises(DeviceMemoryError, match="cuda:0 is out of memory"):
            cuda.allocate(8_000_000)
        del first
        assert cuda.allocate(8_000_000).nbytes >= 8_000_000


def test_spare_blocks_make_room_for_a_module_and_for_cublas(cuda, monkeypatch):
    value = cuda.from_host([[3.0]])
    square = cuda.empty(1, 1)
    cuda.gemm(value, value, square)
    monkeypatch.setattr(cuda._library, "_programs", {})
    monkeypatch.delitem(vars(cuda), "_blas")
    with with_room_for(cuda, 2**22):
        cuda.allocate(2**22)
        cuda.load_kernel("fill")(1, 1, square, 5.0)
        cuda.allocate(2**22)
        assert cuda.why_no_blas() is None
    assert square.read()[0, 0] == 5


def test_opencl_fills_a_long_range_in_pieces(monkeypatch):
    device = require_device("opencl")
    monkeypatch.setattr("paddle_compat.devices.opencl.driver._LONGEST_FILL", 8)
    tensor = device.from_host(np.ones(9))
    tensor.view(1, 7, 1).zero()
    assert tensor.read().ravel().tolist() == [1, *[0] * 7, 1]
