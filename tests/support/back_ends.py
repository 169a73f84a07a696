"""Which GPU back ends the tests can use, and what happens when one is missing."""

import functools
import os

import pytest

from paddle_compat.devices import get_device
from paddle_compat.errors import DeviceError


def skip_or_fail(part, reason):
    """Skip for want of `part`, unless TEST_REQUIRE names it or is "all", as it is in CI."""
    if {part, "all"} & set(os.environ.get("TEST_REQUIRE", "").split(",")):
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
