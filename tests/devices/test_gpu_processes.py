"""Threads, forks and exits. Each program must end with status 0 and nothing on standard error."""

import signal
import subprocess
import sys
import textwrap

import pytest

from support.back_ends import require_binding
from support.cuda_double import has_real_card

pytestmark = pytest.mark.subprocess

PRELUDE = """
import itertools, os, sys, threading, time, warnings
import numpy as np
from paddle_compat import Feeder, dense_vector
from paddle_compat.devices import get_device
from paddle_compat.devices.slots import tensor_of
from paddle_compat.errors import DeviceError

warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)

def rows():
    return (([i, i],) for i in itertools.count())

def new_feeder(**options):
    return Feeder(rows, [dense_vector(2)], batch_size=2, device="gpu", **options)

def on_device(batch):
    return tensor_of(batch[0]).read().ravel().tolist()

def take(feeder):
    return on_device(feeder.next_batch()[0])

def in_forked_child(action):
    sys.stdout.flush()
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == 0
        return
    try:
        print(action())
    except DeviceError as error:
        print("refused" if "spawn" in str(error) else error)
    sys.exit()
"""


def command(program):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]


def run(program):
    result = subprocess.run(command(program), capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def test_a_batch_taken_in_a_second_thread_and_no_close(gpu):
    program = """
    feeder = new_feeder()
    thread = threading.Thread(target=lambda: print(take(feeder)))
    thread.start()
    thread.join()
    """
    assert run(program) == ["[0.0, 0.0, 1.0, 1.0]"]


def test_exit_with_live_buffers_a_running_feeder_and_busy_daemon_threads(gpu):
    program = """
    import atexit
    atexit.register(lambda: print(on_device(batch)))
    feeder = new_feeder(prefetch=3)
    batch, _ = feeder.next_batch()
    capsule = batch[0].__dlpack__()
    device, busy = get_device("gpu"), threading.Barrier(3)

    def work():
        for step in itertools.count():
            values = device.zeros(50, 50)
            device.kernels.fill(50, 50, values, 1.0)
            values.read()
            if step == 10:
                busy.wait()

    for _ in range(2):
        threading.Thread(target=work, daemon=True).start()
    busy.wait()
    """
    assert run(program) == ["[0.0, 0.0, 1.0, 1.0]"]


def test_a_child_may_use_a_gpu_only_if_it_was_forked_before_its_parent_did(gpu):
    program = """
    in_forked_child(lambda: take(new_feeder()))
    feeder, ahead = new_feeder(), new_feeder(prefetch=2)
    batch, _ = feeder.next_batch()
    take(ahead)
    in_forked_child(lambda: take(new_feeder()))
    in_forked_child(lambda: take(feeder))
    in_forked_child(lambda: take(ahead))
    in_forked_child(batch[0].getData)
    print(take(feeder))
    """
    assert run(program) == ["[0.0, 0.0, 1.0, 1.0]", *["refused"] * 4, "[2.0, 2.0, 3.0, 3.0]"]


def test_ctrl_c_in_a_gpu_loop_gives_one_keyboard_interrupt(gpu):
    program = """
    for step, batch in enumerate(new_feeder()):
        if step == 10:
            print(flush=True)
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command(program), text=True, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        try:
            errors = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT
    assert errors.count("Traceback") == 1
    assert errors.endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize("torch_is_first", [True, False])
def test_beside_torch_in_either_order(gpu, torch_is_first):
    """With a card PyTorch works on it too, and on a second one if there is one."""
    torch = pytest.importorskip("torch")
    # A CUDA build of PyTorch cannot use the double, and warns if it is asked for its cards.
    count = min(torch.cuda.device_count(), 2) if has_real_card() else 0
    program = f"""
    feeder = new_feeder()
    take(feeder)
    import torch
    cards = {[f"cuda:{i}" for i in range(count)]}
    for i, place in zip(range(2, 22, 2), itertools.cycle(cards or ["cpu"])):
        theirs = torch.full((4,), i, device=place) * 2
        assert take(feeder) == [i, i, i + 1, i + 1]
        assert theirs.sum().item() == 8 * i
    print("done")
    """
    first = "\n    import torch" if torch_is_first else ""
    assert run(first + program) == ["done"]


def test_a_context_that_another_library_made_current_is_left_in_place(cuda):
    program = """
    import ctypes
    driver = ctypes.CDLL("libcuda.so.1")
    theirs, current = ctypes.c_void_p(), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(theirs), 0)
    driver.cuCtxPushCurrent_v2(theirs)
    print(take(new_feeder()))
    driver.cuCtxGetCurrent(ctypes.byref(current))
    assert current.value == theirs.value is not None
    """
    assert run(program) == ["[0.0, 0.0, 1.0, 1.0]"]


def test_beside_the_private_context_of_pycuda_autoinit(cuda):
    require_binding("pycuda")
    program = """
    import pycuda.autoinit, pycuda.gpuarray
    theirs = pycuda.gpuarray.to_gpu(np.ones(2))
    print(take(new_feeder()), theirs.get())
    """
    assert run(program) == ["[0.0, 0.0, 1.0, 1.0] [1. 1.]"]
