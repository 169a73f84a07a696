"""Vector and IVector, on every device."""

import numpy as np
import pytest

from paddle_compat._native import IVector, Vector
from paddle_compat.errors import RangeError, UnsupportError

pytestmark = pytest.mark.parametrize("kind", [Vector, IVector])


def test_items_and_iteration(device, kind):
    vector = kind.create(range(4))
    assert (vector.isGpu(), len(vector), vector.shape) == (device.is_gpu, 4, (4,))
    vector[1] = 9
    vector[-1] = np.int64(7)
    assert list(vector) == vector.getData() == [0, 9, 2, 7]
    assert list(reversed(vector)) == [7, 2, 9, 0]
    assert vector[np.uint8(1)] == vector[-3] == 9
    assert type(vector[0]) is (int if kind is IVector else float)
    assert vector[1::2].tolist() == [9, 7]
    vector[:2] = [5, 6]
    assert vector.getData() == [5, 6, 2, 7]


@pytest.mark.parametrize("index", [3, -4, 2**32, 2**64])
def test_an_index_outside_is_a_range_error(kind, index):
    vector = kind.createZero(3)
    with pytest.raises(RangeError, match=str(index)):
        vector[index]
    with pytest.raises(RangeError):
        vector[index] = 1


def test_an_empty_vector_works(device, kind):
    for vector in [kind.create([]), kind.createZero(0), kind.createVectorFromNumpy(np.zeros(0))]:
        assert (len(vector), list(vector), vector.copyToNumpyArray().shape) == (0, [], (0,))


def test_a_copy_of_the_same_size_is_seen_by_views(kind):
    vector = kind.createZero(2)
    view = vector.toNumpyArrayInplace()
    vector.copyFromNumpyArray(np.array([4, 5]))
    assert view.tolist() == [4, 5]


def test_a_resize_leaves_old_views_with_the_old_values(kind):
    vector = kind.create([1, 2])
    view = vector.toNumpyArrayInplace()
    vector.copyFromNumpyArray(view[:1])
    vector[0] = 8
    assert (vector.getData(), view.tolist()) == ([8], [1, 2])


def test_a_resize_stays_on_the_device(device, kind):
    vector = kind.createZero(1)
    vector.copyFromNumpyArray(np.arange(3))
    assert (vector.device, vector.getData()) == (device.name, [0, 1, 2])


def test_a_vector_over_someone_elses_buffer_keeps_its_size(kind):
    buffer = kind._from_storage(kind.create([1, 2])._storage)
    with pytest.raises(RangeError, match=r"3 values .* fixed at 2"):
        buffer.copyFromNumpyArray(np.arange(3))
    assert buffer.getData() == [1, 2]


@pytest.mark.parametrize("source_on_device", [False, True])
@pytest.mark.parametrize("target_on_device", [False, True])
def test_copy_from_crosses_devices(device, kind, source_on_device, target_on_device):
    source = kind.create([3, 4], source_on_device and device.is_gpu)
    target = kind.create([1, 1], target_on_device and device.is_gpu)
    target.copyFrom(source)
    target.copyFrom(target)
    source[0] = 0
    assert target.getData() == [3, 4]


def test_copy_from_handles_an_overlap(device, kind):
    whole = kind.create(range(5))
    start, end = (kind._from_storage(whole._storage.slice(offset, 16)) for offset in (0, 4))
    end.copyFrom(start)
    assert whole.getData() == [0, 0, 1, 2, 3]


def test_copy_from_needs_the_same_size_and_type(kind):
    with pytest.raises(RangeError, match="3 values to a vector of 2"):
        kind.createZero(2).copyFrom(kind.createZero(3))
    for other in [None, (Vector if kind is IVector else IVector).createZero(2)]:
        with pytest.raises(TypeError, match=f"src must be an? {kind.__name__}"):
            kind.createZero(2).copyFrom(other)


def test_memory_is_shared_only_on_request(kind):
    array = np.zeros(3, kind.createZero(0).dtype)
    shared, copied = kind.createCpuVectorFromNumpy(array, False), kind.createVectorFromNumpy(array)
    array[0] = 5
    shared[1] = 6
    assert shared.getData() == array.tolist() == [5, 6, 0]
    assert copied.getData() == [0, 0, 0]


def test_a_gpu_vector_is_a_copy_with_no_view(gpu, kind):
    array = np.zeros(2, kind.createZero(0).dtype)
    vector = kind.createGpuVectorFromNumpy(array)
    array[0] = 1
    assert vector.getData() == [0, 0]
    with pytest.raises(UnsupportError):
        vector.toNumpyArrayInplace()
    with pytest.raises(UnsupportError):
        kind.createVectorFromNumpy(array, False)


def test_a_slice_takes_only_numbers(kind):
    vector = kind.create([1, 2])
    with pytest.raises(TypeError, match="element 1"):
        vector[:] = [5, "6"]
    with pytest.raises(TypeError):
        del vector[0]
    assert vector.getData() == [1, 2]
