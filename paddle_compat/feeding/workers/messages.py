"""What a feeder and its workers say to each other, and the socket they say it on."""

from __future__ import annotations

import os
import pickle
import socket
import struct
from typing import Any, NamedTuple

_LENGTH = struct.Struct("Q")


class Task(NamedTuple):
    """Work on one batch. A block that it makes goes into the worker's segment of this number."""

    segment: int
    is_segment_lost: bool  # another process may still read it, so a new one must take its place
    schema: bytes | None
    call: bytes  # pickled apart, so that a failure to load it is the task's


class Cancel(NamedTuple):
    """The results of the tasks sent so far are not wanted. Each still gets its answer."""


class Done(NamedTuple):
    """Comes with a file descriptor whenever the segment is a new one."""

    nbytes: int | None  # of the block, if there is one
    value: bytes  # pickled, with the class of samples that are namedtuples
    seconds: tuple[float, float, float]  # of loading, mapping and packing


class Failed(NamedTuple):
    error: bytes | None  # the pickled exception, if it can be pickled
    summary: str
    traceback: str


class Channel:
    """Messages on a Unix socket, each with at most one file descriptor."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(True)  # whatever default timeout the program has set
        self.socket = connection

    def send(self, message: object, descriptor: int | None = None) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        header = _LENGTH.pack(len(body))
        if descriptor is not None:
            header = header[socket.send_fds(self.socket, [header], [descriptor]) :]
        self.socket.sendall(header + body)

    def receive(self) -> tuple[Any, int | None]:
        """Raises EOFError or OSError if the other side has gone."""
        header, descriptors, flags, _ = socket.recv_fds(self.socket, _LENGTH.size, 1)
        if flags & socket.MSG_CTRUNC:
            raise OSError("this process has too many open files to take a block of shared memory")
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        (length,) = _LENGTH.unpack(header + self._read(_LENGTH.size - len(header)))
        return pickle.loads(self._read(length)), descriptors[0] if descriptors else None

    def _read(self, count: int) -> bytearray:
        content = bytearray(count)
        rest = memoryview(content)
        while rest:
            received = self.socket.recv_into(rest)
            if not received:
                raise EOFError
            rest = rest[received:]
        return content
