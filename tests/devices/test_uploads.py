"""The upload queue, and proof that each of its waits is needed."""

import ctypes

import numpy as np
import pytest

from paddle_compat.devices import get_device, pools
from paddle_compat.devices.tensor import Tensor
from paddle_compat.devices.uploads import UploadQueue
from support.back_ends import require_double

WIDTH = 100


def send(queue, value, order=True):
    block = queue.acquire(4 * WIDTH)
    np.ctypeslib.as_array((ctypes.c_float * WIDTH).from_address(block.address))[:] = value
    return queue.upload(block, 4 * WIDTH, order)


def row_of(storage):
    device = storage.device or get_device("cpu")
    return Tensor(device, storage, storage.handle, storage.offset, 1, WIDTH)


def batches_arrive_intact(gpu):
    """A loop that drops each batch while the work on it is still queued."""
    queue, seen = UploadQueue(gpu), gpu.zeros(20, WIDTH)
    for i in range(seen.rows):
        seen.row_slice(i, i + 1).copy_from(row_of(send(queue, i)))
    return (seen.read() == np.arange(seen.rows)[:, None]).all()


def writes_arrive_intact(gpu):
    seen = gpu.zeros(12, 200_000)
    for i in range(seen.rows):
        seen.row_slice(i, i + 1).write(np.full(seen.cols, i))
    return (seen.read() == np.arange(seen.rows)[:, None]).all()


def test_batches_arrive_intact(gpu):
    assert batches_arrive_intact(gpu)


@pytest.mark.parametrize(
    ("job", "waiter"),
    [
        (batches_arrive_intact, "compute"),  # for the upload
        (batches_arrive_intact, "copies"),  # for the last reader of the GPU block
        (batches_arrive_intact, "host"),  # for the last upload from the pinned block
        (writes_arrive_intact, "host"),  # for the last upload from the staging chunk
    ],
)
def test_the_double_gives_wrong_data_when_a_wait_is_removed(cuda, monkeypatch, job, waiter):
    require_double()
    driver, hold = cuda.driver, cuda.driver.hold
    assert job(cuda)
    cuda.release_spare_memory()
    if waiter == "host":
        monkeypatch.setattr(driver, "wait", lambda fence: None)
    else:
        careless = getattr(driver, waiter)
        monkeypatch.setattr(driver, "hold", lambda s, fence: s is careless or hold(s, fence))
    assert not job(cuda)
    cuda.synchronize()


def test_a_batch_that_is_held_is_never_overwritten(gpu):
    queue = UploadQueue(gpu)
    held = send(queue, -1)
    assert batches_arrive_intact(gpu)
    assert (row_of(held).read() == -1).all()
    assert (row_of(held.host_copy).read() == -1).all()


def test_a_batch_that_is_sent_ahead_is_there_once_it_is_ordered(gpu):
    queue = UploadQueue(gpu)
    ahead = [send(queue, 100 + i, order=False) for i in range(3)]
    for i, storage in enumerate(ahead):
        queue.order(storage)
        assert (row_of(storage).read() == 100 + i).all()


def test_an_upload_waits_for_no_work_on_the_batch_before_it(cuda):
    """On the double, work that nothing has waited for has not run."""
    require_double()
    cuda.release_spare_memory()
    queue, driver = UploadQueue(cuda), cuda.driver
    step_done = driver.call(driver.new_fence)
    for i in range(10):
        batch = send(queue, i)
        driver.call(driver.copies.synchronize)
        assert i == 0 or not driver.call(driver.has_passed, step_done)
        row_of(batch).clone()
        driver.call(driver.record, step_done, driver.compute)
        del batch


def test_a_step_does_not_wait_for_a_batch_that_is_sent_ahead(cuda):
    require_double()
    ahead = send(UploadQueue(cuda), 1, order=False)
    cuda.zeros(1, 1).read()
    assert not cuda.driver.call(cuda.driver.has_passed, ahead.host_copy.owner.uploaded)


def test_many_spare_batches_are_given_back(gpu, monkeypatch):
    monkeypatch.setattr(pools, "_SPARE_BYTES", 0)
    gpu.release_spare_memory()
    queue, before = UploadQueue(gpu), gpu.live_allocations
    held = [send(queue, i) for i in range(100)]
    assert gpu.live_allocations == before + 200
    del held
    assert batches_arrive_intact(gpu)
    assert gpu.live_allocations < before + 70


def test_an_empty_batch_needs_no_transfer(gpu):
    queue, before = UploadQueue(gpu), gpu.counters.uploads
    assert queue.upload(queue.acquire(0), 0).nbytes == 0
    assert gpu.counters.uploads == before


def test_wrong_uses_are_refused(gpu):
    with pytest.raises(TypeError, match="not to cpu"):
        UploadQueue(get_device("cpu"))
    queue = UploadQueue(gpu)
    with pytest.raises(ValueError, match="cannot upload 513 bytes from a block of 512"):
        queue.upload(queue.acquire(10), 513)
    assert batches_arrive_intact(gpu)


def test_a_refusal_to_pin_is_a_lack_of_memory(gpu):
    if gpu.kind == "cuda":
        require_double()  # A real driver would try, and starve the machine.
    with pytest.raises(MemoryError, match="out of pinned host memory"):
        UploadQueue(gpu).acquire(2**42)
    assert batches_arrive_intact(gpu)
