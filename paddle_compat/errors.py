"""The exception types that the package adds to Python's own."""


class RangeError(IndexError):
    """An index lies outside a matrix, a vector or a list of slots."""


class UnsupportError(RuntimeError):
    """An operation, layer, option or flag is not supported."""


class DeviceError(RuntimeError):
    """A GPU is missing or cannot do what was asked of it."""


class DeviceMemoryError(DeviceError, MemoryError):
    """A GPU has no room for an allocation."""
