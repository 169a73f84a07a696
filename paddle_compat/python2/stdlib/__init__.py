"""The adapters of the modules that have changed since Python 2. Importing registers them."""

from paddle_compat.python2.stdlib import (  # noqa: F401
    arrays,
    binary,
    containers,
    databases,
    heaps,
    interpreter,
    libraries,
    numbers,
    patterns,
    pickles,
    plots,
    science,
    streams,
    system,
    text,
)
