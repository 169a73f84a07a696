"""No view outlives its memory, and memory goes when its last view does."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

from paddle_compat._native import Arguments, IVector, Matrix, Storage, Vector


def in_a_slot(matrix):
    batch = Arguments.createArguments(1)
    batch.setSlotValue(0, matrix)
    return batch


BORROWERS = {
    "matrix": (lambda matrix: matrix, np.asarray),
    "view": (Matrix.toNumpyMatInplace, np.asarray),
    "asarray": (np.asarray, np.asarray),
    "dlpack": (np.from_dlpack, np.asarray),
    "row": (lambda matrix: matrix[0], np.asarray),
    "slot": (in_a_slot, lambda batch: np.asarray(batch[0])),
    "from_array": (Matrix.from_array, np.asarray),
}


@pytest.mark.parametrize("name", BORROWERS)
def test_a_borrower_keeps_the_memory_and_then_releases_it(name):
    borrow, read = BORROWERS[name]
    array = np.full((1, 1000), 7, np.float32)
    watched = weakref.ref(array)
    borrower = borrow(Matrix.createCpuDenseFromNumpy(array, False))
    del array
    gc.collect()
    assert watched() is not None
    assert (read(borrower) == 7).all()
    del borrower
    assert watched() is None


def test_a_view_of_native_memory_outlives_its_matrix():
    view = Matrix.createDense([7] * 1000, 1, 1000).toNumpyMatInplace()
    others = [Matrix.createDense([1] * 1000, 1, 1000) for _ in range(20)]
    assert (view == 7).all()
    assert others[-1][0, 0] == 1


@pytest.mark.parametrize("version", [None, (1, 0)])
def test_a_capsule_that_nobody_takes_releases_the_memory(version):
    array = np.zeros(3, np.float32)
    watched = weakref.ref(array)
    capsule = Vector.createCpuVectorFromNumpy(array, False).__dlpack__(max_version=version)
    del array
    assert watched() is not None
    del capsule
    assert watched() is None


def test_device_memory_goes_with_its_last_view(gpu):
    class Owner:
        allocation = gpu.allocate(8)

    owner = Owner()
    watched = weakref.ref(owner)
    vector = Vector._from_storage(Storage(gpu, owner.allocation.handle, 0, 8, owner))
    vector.copyFromNumpyArray([1, 2])
    last = Vector._from_storage(vector._storage.slice(4, 4))
    del owner, vector
    assert (last.getData(), last._storage.owner) == ([2], watched())
    del last
    assert watched() is None


def test_a_host_copy_follows_slices_and_goes_on_a_write(gpu):
    ids = IVector.create([5, 6, 7], True)
    tail = IVector._from_storage(ids._storage.slice(4, 8))
    assert IVector._from_storage(tail._storage.host_copy).getData() == [6, 7]
    ids[2] = 9
    assert tail._storage.host_copy is None
    assert tail.getData() == [6, 9]


FORKS = """
import os
from paddle_compat._native import IVector
from paddle_compat.errors import DeviceError

ids = IVector.create([5], True)
if os.fork() == 0:
    try:
        print(ids.getData(), flush=True)
    except DeviceError as error:
        print("spawn" in str(error), flush=True)
    os._exit(0)
os.wait()
print(ids._storage.host_copy is not None)
"""


@pytest.mark.subprocess
def test_a_forked_child_does_not_read_a_host_copy(gpu):
    result = subprocess.run([sys.executable, "-c", FORKS], capture_output=True, text=True)
    assert result.stdout.split() == ["True", "True"], result.stderr


@pytest.mark.parametrize("release", ["replace", "resize"])
def test_a_finaliser_may_use_the_batch_that_releases_it(release):
    batch = Arguments.createArguments(2)
    array = np.zeros((1, 1), np.float32)
    weakref.finalize(array, lambda: [batch.resize(size) for size in (0, 500)])
    batch.setSlotValue(1, Matrix.createCpuDenseFromNumpy(array, False))
    del array
    if release == "replace":
        batch.setSlotValue(1, Matrix.createZero(1, 1))
    else:
        batch.resize(1)
    assert list(batch) == [None] * 500


def test_calls_leak_no_references():
    array, value = np.zeros((2, 2), np.float32), 12345.678
    before = sys.getrefcount(array), sys.getrefcount(value)
    for _ in range(100):
        Matrix.createDenseFromNumpy(array, False).copyFromNumpyMat(array)
        Matrix.from_array(array)
        Vector.create([value])
        with pytest.raises(ValueError, match="integer"):
            IVector.create([value])
        with pytest.raises(ValueError, match="dimension"):
            Vector.create(array)
    gc.collect()
    assert (sys.getrefcount(array), sys.getrefcount(value)) == before


AT_EXIT = """
import threading, time
import numpy as np
from paddle_compat._native import Matrix, Vector

class Slow:
    def __float__(self):
        time.sleep(0.001)
        return 1.0

class SlowToGo(np.ndarray):
    def __del__(self, sleep=time.sleep):
        sleep(0.001)

def forever(work):
    while True:
        started.set()
        work()

large = Matrix.createZero(2500, 2000)
kept = np.from_dlpack(Vector.from_array(np.ones(3, "f4")))
for work in [
    large.copyToNumpyMat,
    lambda: Vector.create([Slow()]),
    lambda: Vector.createCpuVectorFromNumpy(SlowToGo(3, "f4"), False),
]:
    started = threading.Event()
    threading.Thread(target=forever, args=[work], daemon=True).start()
    started.wait()
print(kept.sum())
"""


@pytest.mark.subprocess
@pytest.mark.unsanitized
def test_exit_is_clean_with_daemon_threads_inside_native_calls():
    result = subprocess.run([sys.executable, "-c", AT_EXIT], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "3.0\n", "")
