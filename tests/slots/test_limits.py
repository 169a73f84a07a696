"""Sizes at and past the limits, and use from several threads."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from paddle_compat._native import Arguments, IVector, Matrix, Vector
from paddle_compat.errors import RangeError


@pytest.mark.parametrize(
    "call",
    [
        lambda: Matrix.createZero(2**31, 1),
        lambda: Matrix.createZero(0, 2**31),
        lambda: Matrix.createZero(2**32, 2**32),
        lambda: Matrix.createDense([], 2**30, 2**30),
        lambda: Matrix.createZero(2**64, 1),
        lambda: Matrix.createSparse(2**31, 1, 1),
        lambda: Matrix.createSparse(1, 2**31, 1),
        lambda: Matrix.createSparse(1, 1, 2**31),
        lambda: Vector.createZero(2**62),
        lambda: IVector.create(range(2**41)),
        lambda: Vector.create(np.broadcast_to(1.0, 2**41)),
        lambda: Arguments.createArguments(2**16 + 1),
        lambda: Arguments.createArguments(1).resize(2**40),
        lambda: Arguments.createArguments(1).setSlotFrameWidth(0, 2**31),
    ],
)
def test_a_size_past_the_limits_is_refused_before_anything_is_allocated(call):
    with pytest.raises(OverflowError):
        call()


UNDER_A_CAP = """
import resource
from paddle_compat._native import IVector, Matrix

class Huge:
    def __len__(self):
        return 10**11
    def __iter__(self):
        raise SystemExit("it was read")

resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
for call in [lambda: Matrix.createDense([1], 10**6, 10**6), lambda: IVector.create(Huge())]:
    try:
        call()
    except MemoryError as error:
        print(error)
"""


@pytest.mark.subprocess
@pytest.mark.unsanitized
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_what_memory_cannot_hold_is_refused_before_it_is_read():
    result = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    expected = [f"cannot allocate {4 * count} bytes on the host" for count in (10**12, 10**11)]
    assert result.stdout.splitlines() == expected, result.stderr


def test_a_slot_of_more_than_two_gibibytes_works():
    # Untouched zeros cost no memory.
    height, width = 2**15 + 1, 2**14
    matrix = Matrix.createZero(height, width)
    matrix.set(width - 1, height - 1, 5)
    batch = Arguments.createArguments(1)
    batch.setSlotValue(0, matrix)
    for view in [np.asarray(batch[0]), np.from_dlpack(batch[0])]:
        assert view.nbytes > 2**31
        assert view[-1, -1] == 5
    flat = Vector.from_array(np.asarray(matrix).ravel())
    assert flat[height * width - 1] == matrix.get(height - 1, width - 1) == matrix[-1][-1] == 5


def other_thread_runs_during(call):
    """With a switch interval that never ends, it runs only if `call` releases the GIL."""
    wake, ran = threading.Lock(), []
    wake.acquire()
    thread = threading.Thread(target=lambda: (wake.acquire(), ran.append(True)))
    thread.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        # A wait for the GIL that began under the short interval would still force a switch.
        thread.join(0.05)
        wake.release()
        for _ in range(200):
            call()
            if ran:
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.parametrize(("rows", "releases"), [(10, False), (2100, True)])
def test_only_long_calls_release_the_gil(rows, releases):
    array = np.ones((rows, 2048), np.float32)
    matrix, batch = Matrix.createDenseFromNumpy(array), Arguments.createArguments(1)
    batch.setSlotValue(0, matrix)
    for call in [lambda: matrix.copyFromNumpyMat(array), batch.sum]:
        assert other_thread_runs_during(call) == releases


def test_a_vector_can_be_resized_while_another_thread_copies_it():
    sources = [np.full(5_000_000 + extra, extra, np.float32) for extra in (1, 2)]
    vector = Vector.create(sources[0])

    def resize():
        for turn in range(1, 8):
            vector.copyFromNumpyArray(sources[turn % 2])

    with ThreadPoolExecutor(1) as pool:
        resizing = pool.submit(resize)
        for _ in range(8):
            copy = vector.copyToNumpyArray()
            assert copy[0] == copy[-1] == len(copy) - 5_000_000
        resizing.result()


def test_threads_can_share_a_batch(device):
    batch = Arguments.createArguments(4)

    def work(value):
        for turn in range(100):
            try:
                batch.setSlotIds(value, IVector.create([value] * (turn + 1)))
                ids = batch.getSlotIds(value)
                assert ids is None or set(ids) == {value}
            except RangeError:
                pass  # another thread has just dropped the slot
            batch.resize(turn % 5)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
