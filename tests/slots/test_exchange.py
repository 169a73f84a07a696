"""Sharing memory with other array libraries. `tests/devices` checks the order of CUDA streams."""

import ctypes
import threading
import weakref

import numpy as np
import pytest

from paddle_compat._native import IVector, Matrix, Storage, Vector, take_dlpack
from paddle_compat.errors import RangeError


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OldDLPack:
    """A producer from before `max_version`."""

    def __init__(self, array):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


class OnlyCudaArray:
    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__cuda_array_interface__ | changes


@pytest.mark.parametrize("view", [np.asarray, np.from_dlpack])
def test_numpy_sees_the_very_memory(view):
    matrix, ids = Matrix.createDense(range(6), 2, 3), IVector.create([1, 2])
    values, numbers = view(matrix), view(ids)
    matrix[1, 0], ids[1] = 9, 8
    np.testing.assert_array_equal(values, np.float32([[0, 1, 2], [9, 4, 5]]), strict=True)
    np.testing.assert_array_equal(numbers, np.int32([1, 8]), strict=True)
    assert view(Matrix.createZero(0, 3)).shape == (0, 3)
    assert view(IVector._from_storage(ids._storage.slice(4, 4))).tolist() == [8]


def test_numpy_copies_and_converts_on_request():
    vector = Vector.create([1.5])
    np.array(vector)[0] = 0
    np.testing.assert_array_equal(np.asarray(vector, "f8"), np.array([1.5]), strict=True)
    with pytest.raises(ValueError, match="copy=False"):
        vector.__array__(np.float64, copy=False)


def test_pytorch_shares_memory_both_ways():
    torch = pytest.importorskip("torch")
    matrix = Matrix.createZero(2, 3)
    torch.from_dlpack(matrix)[1, 2] = 4
    assert matrix[1, 2] == 4

    images = torch.arange(24.0).reshape(3, 2, 4)[1:]
    shared = Matrix.from_array(images)
    shared[1, 7] = -1
    assert (shared.shape, shared[0, 0], images[1, 1, 3]) == ((2, 8), 8, -1)
    assert IVector.from_array(torch.tensor([3], dtype=torch.int32)).getData() == [3]
    with pytest.raises(TypeError, match="only int32 memory, got int64"):
        IVector.from_array(torch.tensor([3]))
    with pytest.raises(ValueError, match="C-contiguous"):
        Matrix.from_array(torch.zeros(2, 3).T)


@pytest.mark.parametrize("producer", [lambda array: array, OnlyDLPack, OldDLPack])
def test_from_array_shares_and_then_releases(producer):
    array = np.arange(6, dtype=np.float32)
    watched = weakref.ref(array)
    matrix = Matrix.from_array(producer(array[2:].reshape(2, 2)))
    array[5] = 9
    del array
    assert matrix.getData() == [2, 3, 4, 9]
    del matrix
    assert watched() is None


@pytest.mark.parametrize("producer", [lambda array: array, OnlyDLPack])
@pytest.mark.parametrize(
    ("kind", "array", "error", "message"),
    [
        (Vector, np.zeros(2), TypeError, "only float32 memory, got float64"),
        (Vector, np.zeros(4, "f4")[::2], ValueError, "C-contiguous"),
        (Vector, np.zeros(4, "f4")[::-1], ValueError, "C-contiguous"),
        (Vector, np.zeros((2, 2), "f4"), ValueError, "1 dimension"),
        (Vector, np.zeros((), "f4"), ValueError, "1 dimension"),
        (Matrix, np.zeros(2, "f4"), ValueError, "at least 2 dimensions"),
        (Vector, np.frombuffer(bytes(8), "f4"), (ValueError, BufferError), "read-?only"),
        (Vector, np.frombuffer(bytearray(9), "f4", offset=1), ValueError, "aligned"),
    ],
)
def test_from_array_never_copies_or_reinterprets(producer, kind, array, error, message):
    with pytest.raises(error, match=message):
        kind.from_array(producer(array))


def test_from_array_needs_an_array():
    with pytest.raises(TypeError, match="got list"):
        Vector.from_array([1.0])


@pytest.mark.parametrize("producer", [lambda array: array, OnlyDLPack, OldDLPack])
def test_a_round_trip_shares_device_memory(device, producer):
    ids = IVector.create([1, 2, 3])
    tail = IVector.from_array(producer(IVector._from_storage(ids._storage.slice(4, 8))))
    tail[1] = 9
    assert (tail.device, tail.getData(), ids.getData()) == (device.name, [2, 9], [1, 2, 9])


def test_the_capsule_describes_the_tensor(device):
    matrix = Matrix.createZero(2, 3)
    expected_device = ({"cpu": 1, "cuda": 2, "opencl": 4}[device.kind], device.index)
    assert matrix.__dlpack_device__() == expected_device
    assert '"dltensor"' in repr(matrix.__dlpack__(max_version=(0, 8)))
    capsule = matrix.__dlpack__(max_version=(1, 3), dl_device=expected_device, copy=False)
    assert '"dltensor_versioned"' in repr(capsule)
    tensor = take_dlpack(capsule)
    assert (tensor["shape"], tensor["strides"], tensor["dtype"]) == ((2, 3), (3, 1), (2, 32, 1))
    assert (tensor["device"], tensor["read_only"]) == (expected_device, False)
    with pytest.raises(TypeError, match="unused DLPack capsule"):
        take_dlpack(capsule)
    assert take_dlpack(Vector.createZero(0).__dlpack__())["handle"] == 0


def test_a_consumer_can_ask_for_a_copy_on_the_cpu(device):
    vector = Vector.create([1, 2])
    tensor = take_dlpack(vector.__dlpack__(dl_device=(1, 0), copy=True))
    vector[0] = 5
    copy = Vector._from_storage(Storage(None, tensor["handle"], 0, 8, tensor["owner"]))
    assert (tensor["device"], copy.getData()) == ((1, 0), [1, 2])


def test_what_cannot_be_exported_is_a_buffer_error(device):
    vector = Vector.createZero(1)
    requests = [{"dl_device": (10, 0)}, {"stream": 0}]
    if device.is_gpu:
        requests.append({"dl_device": (1, 0), "copy": False})
    for request in requests:
        with pytest.raises(BufferError):
            vector.__dlpack__(**request)
    with pytest.raises(BufferError, match="sparse"):
        Matrix.createSparse(1, 1, 1).__dlpack__()


def test_the_deleter_runs_on_another_thread_without_the_gil():
    array = np.zeros(1, np.float32)
    watched = weakref.ref(array)
    capsule = Vector.from_array(array).__dlpack__(max_version=(1, 0))
    del array

    python_call = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    managed = python_call(("PyCapsule_GetPointer", ctypes.pythonapi))(
        capsule, b"dltensor_versioned"
    )
    python_call(("PyCapsule_SetName", ctypes.pythonapi))(capsule, b"used_dltensor_versioned")
    deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p).from_address(managed + 16)
    del capsule
    assert watched() is not None
    thread = threading.Thread(target=deleter, args=[managed])
    thread.start()
    thread.join()
    assert watched() is None


def test_only_dense_cuda_memory_has_the_cuda_array_interface(device):
    assert hasattr(Matrix.createZero(1, 1), "__cuda_array_interface__") == (device.kind == "cuda")
    assert not hasattr(Matrix.createSparse(1, 1, 1), "__cuda_array_interface__")


@pytest.mark.parametrize("gpu", ["cuda"], indirect=True)
def test_the_cuda_array_interface_goes_both_ways(gpu):
    ids = IVector.create([1, 2, 3])
    interface = ids.__cuda_array_interface__
    assert (interface["shape"], interface["typestr"], interface["stream"]) == ((3,), "<i4", None)
    shared = IVector.from_array(OnlyCudaArray(ids))
    shared[0] = 7
    assert ids.getData() == [7, 2, 3]
    assert len(Vector.from_array(OnlyCudaArray(Vector.createZero(0)))) == 0

    # The consumer holds the vector, and would not notice its memory being swapped.
    with pytest.raises(RangeError, match="fixed at 3"):
        ids.copyFromNumpyArray([1])
    with pytest.raises(ValueError, match="C-contiguous"):
        IVector.from_array(OnlyCudaArray(ids, shape=(2,), strides=(8,)))
    with pytest.raises(BufferError, match="masked"):
        IVector.from_array(OnlyCudaArray(ids, mask=ids))
