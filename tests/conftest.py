"""Fixtures that run one test on every back end."""

import pytest

from paddle_compat.devices import GPU_KINDS
from support.back_ends import require_device


@pytest.fixture(autouse=True)
def _restore_flags():
    try:
        from paddle_compat import flags
    except ImportError:
        yield
        return
    saved = flags.snapshot()
    yield
    flags.restore(saved)


def _make_default(kind, monkeypatch):
    from paddle_compat import flags

    chosen = require_device(kind)
    if chosen.is_gpu:
        monkeypatch.setenv("PADDLE_COMPAT_DEVICE", kind)
    flags.setUseGpu(chosen.is_gpu)
    return chosen


@pytest.fixture(params=["cpu", *GPU_KINDS])
def device(request, monkeypatch):
    """Each device in turn, made the default: `--use_gpu` follows it."""
    return _make_default(request.param, monkeypatch)


@pytest.fixture(params=GPU_KINDS)
def gpu(request, monkeypatch):
    """Like `device`, without the CPU."""
    return _make_default(request.param, monkeypatch)
