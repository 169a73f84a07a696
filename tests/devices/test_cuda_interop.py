"""Sharing CUDA memory with another library, whose streams run behind ours."""

import ctypes
import threading
import weakref
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import numpy as np
import pytest

from paddle_compat import Feeder, dense_vector
from paddle_compat._native import Matrix
from paddle_compat.devices import pools
from paddle_compat.devices.slots import tensor_of
from paddle_compat.devices.uploads import UploadQueue
from paddle_compat.errors import DeviceError
from support.back_ends import double_variable, require_binding, require_double

WIDTH = 64


@pytest.fixture
def pycuda(cuda):
    """PyCUDA as another library would use it: with the primary context current."""
    require_binding("pycuda")
    import pycuda.driver
    import pycuda.gpuarray

    context = cuda.driver.keep(pycuda.driver.Device(cuda.index).retain_primary_context())
    context.push()
    yield pycuda
    context.pop()


class Consumer:
    """Like PyTorch, this queues its work on an array and drops the array at once."""

    def __init__(self, pycuda, protocol, rows):
        self.driver = pycuda.driver
        self.protocol = protocol
        self.stream = None if protocol == "default stream" else pycuda.driver.Stream(1)
        self.seen = pycuda.gpuarray.empty((rows, WIDTH), np.float32)
        self.rows = 0

    def take(self, matrix):
        if self.protocol == "array interface":
            address = matrix.__cuda_array_interface__["data"][0]
        else:
            matrix.__dlpack__(stream=self.stream.handle if self.stream else 1)
            address = matrix._storage.handle + matrix._storage.offset
        target = self.seen.ptr + 4 * WIDTH * self.rows
        self.driver.memcpy_dtod_async(target, address, 4 * WIDTH, self.stream)
        self.rows += 1

    def saw_rows_in_order(self):
        self.driver.Context.synchronize()
        return (self.seen.get() == np.arange(self.rows)[:, None]).all()


def rows_from_feeder(count, prefetch=0):
    samples = [(np.full(WIDTH, i, np.float32),) for i in range(count)]
    for args in Feeder(
        samples, [dense_vector(WIDTH)], batch_size=1, device="cuda", prefetch=prefetch
    ):
        yield args[0]


def rows_made_by_hand(count):
    for i in range(count):
        yield Matrix.createGpuDenseFromNumpy(np.full((1, WIDTH), i, np.float32))


def exports_stay_intact(cuda, pycuda, protocol, source):
    cuda.release_spare_memory()
    consumer, before = Consumer(pycuda, protocol, 20), cuda.driver_allocations
    for matrix in source(20):
        consumer.take(matrix)
        if protocol == "destroyed stream":
            consumer.stream = pycuda.driver.Stream(1)
    assert cuda.driver_allocations - before < 12, "exported blocks are reused"
    cuda.synchronize()
    return consumer.saw_rows_in_order()


@pytest.mark.parametrize("source", [rows_from_feeder, rows_made_by_hand])
@pytest.mark.parametrize(
    "protocol", ["default stream", "own stream", "destroyed stream", "array interface"]
)
def test_an_exported_block_is_reused_only_behind_its_consumer(cuda, pycuda, protocol, source):
    assert exports_stay_intact(cuda, pycuda, protocol, source)


@pytest.mark.parametrize("source", [rows_from_feeder, rows_made_by_hand])
@pytest.mark.parametrize("protocol", ["default stream", "own stream", "array interface"])
def test_the_double_gives_wrong_data_without_that_wait(cuda, pycuda, monkeypatch, protocol, source):
    require_double()
    monkeypatch.setattr(cuda.driver, "follow", lambda consumer: None)
    assert not exports_stay_intact(cuda, pycuda, protocol, source)


@pytest.mark.parametrize("stream_is_ordered", [True, False])
def test_a_consumer_waits_for_our_queued_work(cuda, pycuda, monkeypatch, stream_is_ordered):
    require_double()
    if not stream_is_ordered:
        monkeypatch.setattr(cuda.driver, "lead", lambda consumer: None)
    cuda.release_spare_memory()
    consumer, matrix = Consumer(pycuda, "own stream", 1), Matrix.createZero(1, WIDTH)
    consumer.take(matrix)
    consumer.stream.synchronize()
    assert consumer.saw_rows_in_order() == stream_is_ordered


@pytest.mark.parametrize("is_old", [False, True])
def test_only_an_old_driver_makes_the_host_wait_for_an_unknown_stream(cuda, pycuda, is_old):
    with (
        double_variable("double_is_old_driver", is_old),
        double_variable("double_context_synchronizations", 0) as waits,
    ):
        cuda.release_spare_memory()
        waits.value = 0
        assert exports_stay_intact(cuda, pycuda, "own stream", rows_from_feeder)
        # One wait is the test's own.
        assert (waits.value > 1) == is_old


def test_exports_of_prefetched_batches_stay_intact(cuda, pycuda):
    cuda.release_spare_memory()
    consumer, before = Consumer(pycuda, "own stream", 100), cuda.driver_allocations
    for matrix in rows_from_feeder(100, prefetch=2):
        consumer.take(matrix)
    assert cuda.driver_allocations - before < 24, "exported blocks are reused"
    cuda.synchronize()
    assert consumer.saw_rows_in_order()


@contextmanager
def capturing_as_pytorch_does(stream):
    """In the global mode, where unsafe calls on any thread spoil the capture."""
    from paddle_compat.devices.cuda import api

    graph = ctypes.c_void_p()
    api.begin_capture(stream.handle, 0)
    try:
        yield
    finally:
        api.end_capture(stream.handle, ctypes.byref(graph))
    api.destroy_graph(graph)


def prefetch_during_a_capture(cuda, pycuda):
    cuda.release_spare_memory()
    consumer, queue = Consumer(pycuda, "own stream", 1), UploadQueue(cuda)
    consumer.take(next(rows_from_feeder(1)))

    def prefetch():
        with suppress(DeviceError):
            for _ in range(4):
                queue.upload(queue.acquire(4 * WIDTH), 4 * WIDTH, order=False)

    stream, thread = pycuda.driver.Stream(1), threading.Thread(target=prefetch)
    with capturing_as_pytorch_does(stream):
        thread.start()
        thread.join()
    return consumer.saw_rows_in_order()


def test_prefetching_does_not_spoil_another_librarys_capture(cuda, pycuda):
    assert prefetch_during_a_capture(cuda, pycuda)


@pytest.mark.parametrize("fault", ["not relaxed", "follows the consumer"])
def test_the_double_spoils_the_capture_without_that_care(cuda, pycuda, monkeypatch, fault):
    require_double()
    from paddle_compat.devices.cuda import api

    # The failure may lose a block, so the device's own pool stays out of it.
    monkeypatch.setattr(cuda, "upload_pool", pools.UploadPool(cuda.driver, lambda: None))
    if fault == "not relaxed":
        monkeypatch.setattr(cuda.driver, "call_aside", cuda.driver.call)
    else:
        exporter = threading.get_ident()
        monkeypatch.setattr(pools, "threading", SimpleNamespace(get_ident=lambda: exporter))
    with pytest.raises(api.Error, match="cuStreamEndCapture"):
        prefetch_during_a_capture(cuda, pycuda)


@pytest.mark.parametrize("stream", [0, -2, "default"])
def test_a_stream_that_dlpack_forbids_is_refused(cuda, stream):
    with pytest.raises(BufferError, match="stream must be"):
        Matrix.createZero(1, 1).__dlpack__(stream=stream)


def test_pycuda_arrays_share_memory_both_ways(cuda, pycuda):
    theirs = pycuda.gpuarray.to_gpu(np.arange(6, dtype=np.float32).reshape(2, 3))
    ours = Matrix.from_array(theirs)
    ours[1, 2] = 50
    interface = ours.__cuda_array_interface__
    assert (ours.device, interface["data"][0]) == (cuda.name, theirs.ptr)
    assert theirs.get().tolist() == [[0, 1, 2], [3, 4, 50]]

    made_here = Matrix.createDense([1, 2], 1, 2)
    address = made_here.__cuda_array_interface__["data"][0]
    view = pycuda.gpuarray.GPUArray((1, 2), np.float32, gpudata=address, base=made_here)
    assert view.get().tolist() == [[1, 2]]
    view.set(np.float32([[3, 4]]))
    assert made_here.getData() == [3, 4]


def test_imported_memory_outlives_our_queued_work(cuda, pycuda):
    theirs = pycuda.gpuarray.to_gpu(np.full((1, WIDTH), 7, np.float32))
    alive = weakref.ref(theirs)
    copy = tensor_of(Matrix.from_array(theirs)).clone()
    del theirs
    assert (copy.read() == 7).all()
    cuda.synchronize()
    assert alive() is None


class Described:
    def __init__(self, address, **more):
        shape = {"shape": (1, WIDTH), "typestr": "<f4", "version": 3}
        self.__cuda_array_interface__ = {"data": (address, False), **shape, **more}


def test_an_import_waits_for_the_stream_that_its_producer_names(cuda, pycuda):
    theirs, stream = pycuda.gpuarray.empty(WIDTH, np.float32), pycuda.driver.Stream(1)
    pycuda.driver.memset_d8_async(theirs.ptr, 0, theirs.nbytes, stream)
    assert Matrix.from_array(Described(theirs.ptr, stream=stream.handle)).getData() == [0] * WIDTH


def test_an_import_from_another_context_waits_for_that_context(cuda):
    require_double()
    require_binding("pycuda")
    import pycuda.driver

    context = pycuda.driver.Device(1).make_context()
    try:
        memory = pycuda.driver.mem_alloc(4 * WIDTH)
        pycuda.driver.memset_d8_async(memory, 0, 4 * WIDTH)
        ours = Matrix.from_array(Described(int(memory)))
        assert (ours.device, ours.getData()) == ("cuda:1", [0] * WIDTH)
        memory.free()
    finally:
        context.detach()


def test_a_host_address_is_not_taken_for_cuda_memory(cuda):
    array = np.zeros(WIDTH, np.float32)
    with pytest.raises(BufferError, match="not the address of CUDA memory"):
        Matrix.from_array(Described(array.ctypes.data))
