"""Fixtures that run one test on every back end."""

import os
import signal

import pytest

from paddle_compat import devices, flags
from paddle_compat.errors import DeviceError
from support import cuda_double, launches
from support.back_ends import require_device


def pytest_configure():
    # Before any test, so that none depends on whether an earlier one has used CUDA.
    cuda_double.activate()
    # A shell's background job ignores Ctrl-C, which some tests send.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        given = item.callspec.params if hasattr(item, "callspec") else {}
        kinds = [*item.fixturenames, given.get("device"), given.get("gpu")]
        if "cuda" in kinds or "card" in kinds:
            item.add_marker("on_cuda")


@pytest.fixture(autouse=True)
def _restore_flags():
    saved = flags.snapshot()
    yield
    flags.restore(saved)


def _make_default(kind, monkeypatch):
    chosen = require_device(kind)
    if chosen.is_gpu:
        monkeypatch.setenv("PADDLE_COMPAT_DEVICE", kind)
    is_double = kind == "cuda" and cuda_double.activate()
    if is_double:
        monkeypatch.setenv("LD_LIBRARY_PATH", cuda_double.library_path())
    # Recording waits for queued work, which the double must leave queued, except in a rehearsal.
    if chosen.is_gpu and (not is_double or os.environ.get("TEST_CUDA_DOUBLE") == "1"):
        launches.record(chosen)
    flags.setUseGpu(chosen.is_gpu)
    return chosen


@pytest.fixture(params=["cpu", *devices.GPU_KINDS])
def device(request, monkeypatch):
    """Each device in turn, made the default, also for the processes that the test starts."""
    return _make_default(request.param, monkeypatch)


@pytest.fixture(params=devices.GPU_KINDS)
def gpu(request, monkeypatch):
    """Like `device`, without the CPU."""
    return _make_default(request.param, monkeypatch)


@pytest.fixture
def cuda(monkeypatch):
    """Like `device`, for CUDA alone."""
    return _make_default("cuda", monkeypatch)


@pytest.fixture
def no_gpu(monkeypatch):
    """A machine with no GPU of either kind, also for the processes that the test starts."""

    def find_none():
        raise DeviceError("there is no device")

    for kind in devices.GPU_KINDS:
        monkeypatch.setattr(devices.back_end(kind), "devices", find_none)
    monkeypatch.setattr(devices, "_resolved", {})
    monkeypatch.delenv("PADDLE_COMPAT_DEVICE", raising=False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("OCL_ICD_VENDORS", os.devnull)
