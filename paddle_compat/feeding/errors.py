"""What feeding raises."""


class SampleError(ValueError, TypeError):
    """A sample does not fit its input types, by a value, a size or a type."""


class WorkerError(RuntimeError):
    """A worker process has died, or cannot get what it needs."""
