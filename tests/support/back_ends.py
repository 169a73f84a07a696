"""Which GPU back ends the tests can use, and what happens when one is missing."""

import ctypes
import functools
import importlib.util
import os
from contextlib import contextmanager

import pytest

from paddle_compat.devices import back_end, get_device
from paddle_compat.errors import DeviceError
from support import cuda_double


def skip_or_fail(part, reason):
    """Skip for want of `part`, unless TEST_REQUIRE names it, as it does in CI."""
    if part in os.environ.get("TEST_REQUIRE", "").split(","):
        pytest.fail(f"{part} is required here, but {reason}", pytrace=False)
    pytest.skip(f"{part}: {reason}")


@functools.cache
def _why_unusable(kind):
    try:
        get_device(kind)
    except DeviceError as error:
        return str(error)
    return None


def require_device(kind):
    """The device of this kind, ready for this process and for those that it starts."""
    if reason := _why_unusable(kind):
        skip_or_fail(kind, reason)
    return get_device(kind)


def require_binding(module):
    """For a test that needs the package `pycuda` or `cuda` itself, and not just any binding."""
    if importlib.util.find_spec(module) is None:
        skip_or_fail("both-bindings", f"{module} is not installed")


def require_card():
    """The first CUDA device, which must be a real card."""
    if not cuda_double.has_real_card():
        skip_or_fail("card", "this machine has no NVIDIA GPU")
    card = require_device("cuda")
    assert back_end("cuda").devices()[card.index].model != cuda_double.MODEL
    return card


def require_double():
    """The double of the CUDA driver, as a library whose variables a test may set."""
    if not cuda_double.activate():
        skip_or_fail("double", "the driver double needs a CUDA toolkit and a machine with no card")
    require_device("cuda")
    return cuda_double.activate()


@contextmanager
def double_variable(name, value, kind=ctypes.c_int):
    """Give one of the double's variables another value for a while."""
    variable = kind.in_dll(require_double(), name)
    before, variable.value = variable.value, value
    try:
        yield variable
    finally:
        variable.value = before


def double_count(name):
    """How many `calls`, `waits` or `graphs` the double has counted."""
    return ctypes.c_int.in_dll(require_double(), f"double_{name}").value
