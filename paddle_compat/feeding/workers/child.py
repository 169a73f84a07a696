"""The program of a worker process."""

from __future__ import annotations

import fcntl
import os
import pickle
import select
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from queue import SimpleQueue
from time import perf_counter
from typing import Any

import _paddle_compat_hook
from paddle_compat._native import Storage
from paddle_compat.feeding.errors import WorkerError
from paddle_compat.feeding.mapping import MapTime, SampleStream, seeded_globals
from paddle_compat.feeding.packer import Packer
from paddle_compat.feeding.stages import Entry
from paddle_compat.feeding.workers import segments
from paddle_compat.feeding.workers.messages import Cancel, Channel, Failed, Job, Packed, Task
from paddle_compat.feeding.workers.pickling import dumps_error
from paddle_compat.python2 import process

_PARENT_CHECK_MILLISECONDS = 500


def main(descriptor: int, lifeline: int, parent: int) -> None:
    os.set_inheritable(descriptor, False)
    _end_on_hang_up(lifeline)
    inbox = _Inbox(Channel(socket.socket(fileno=descriptor)), parent)
    sys.argv, segments_in_all, pickled_job = inbox.messages.get()
    packer: _TaskPacker | None = None
    while True:
        task = inbox.next_task()
        descriptor_to_send = None
        answer: Packed | Failed
        try:
            if packer is None:
                _paddle_compat_hook.inherit_shadowing()
                process.inherit()
                packer = _TaskPacker(pickle.loads(pickled_job), segments_in_all)
            answer = packer.pack(task, inbox.while_wanted(pickle.loads(task.entries)))
            descriptor_to_send = packer.take_new_descriptor(task.segment)
        except BaseException as error:
            answer = _failure(error)
        # The parent ends a worker without warning.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        try:
            inbox.channel.send(answer, descriptor_to_send)
        except OSError:
            os._exit(0)
        if descriptor_to_send is not None:
            os.close(descriptor_to_send)


def _end_on_hang_up(lifeline: int) -> None:
    """Has Linux end this process when the parent goes, also while `map` keeps the GIL."""
    os.set_inheritable(lifeline, False)
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    with suppress(OSError):  # the inbox's thread watches the parent too
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


class _Inbox:
    """Reads on a thread of its own, so that the parent never waits to send, and so that the worker
    ends with its parent even in the middle of a `map`.
    """

    def __init__(self, channel: Channel, parent: int) -> None:
        self.channel = channel
        self.messages: SimpleQueue[Any] = SimpleQueue()
        self._parent = parent
        self._received = self._started = self._cancelled = 0
        threading.Thread(target=self._listen, daemon=True).start()

    def next_task(self) -> Task:
        self._started += 1
        return self.messages.get()

    def while_wanted(self, entries: list[Entry]) -> Iterator[Entry]:
        for entry in entries:
            if self._started <= self._cancelled:
                raise WorkerError("the task was cancelled")
            yield entry

    def _listen(self) -> None:
        poller = select.poll()
        poller.register(self.channel.socket, select.POLLIN)
        try:
            # A fork of the parent may keep the socket open after the parent has gone.
            while os.getppid() == self._parent:
                if poller.poll(_PARENT_CHECK_MILLISECONDS):
                    self._accept(self.channel.receive()[0])
        finally:
            os._exit(0)

    def _accept(self, message: object) -> None:
        if isinstance(message, Cancel):
            self._cancelled = self._received
            return
        self._received += isinstance(message, Task)
        self.messages.put(message)


class _TaskPacker:
    def __init__(self, job: Job, segments_in_all: int) -> None:
        self._job = job
        self._segments_in_all = segments_in_all
        self._packer = Packer(job.schema, job.rules, self._allocate)
        self._segments: dict[int, segments.Segment] = {}
        self._unsent_descriptors: dict[int, int] = {}
        self._segment_number = 0
        self._has_block = False

    def pack(self, task: Task, entries: Iterator[Entry]) -> Packed:
        self._segment_number = task.segment
        self._has_block = False
        time = MapTime()
        stream = SampleStream(self._job.function, self._job.sample_name, task.pass_key, time)
        size = task.padded_size
        with seeded_globals(*task.batch_key):
            start = perf_counter()
            self._packer.fill(stream.samples(entries), size, size, stream.locate)
        block, layout = self._packer.native.seal(size)
        return Packed(block.nbytes, layout, time.seconds, perf_counter() - start - time.seconds)

    def take_new_descriptor(self, number: int) -> int | None:
        return self._unsent_descriptors.pop(number, None)

    def _allocate(self, nbytes: int) -> Storage:
        number = self._segment_number
        segment = self._segments.get(number)
        # A batch that has outgrown its block is copied from there, so it needs another.
        if segment is None or segment.nbytes < nbytes or self._has_block:
            segment, descriptor = segments.create(nbytes, self._segments_in_all)
            self._segments[number] = segment
            if (unsent := self.take_new_descriptor(number)) is not None:
                os.close(unsent)
            self._unsent_descriptors[number] = descriptor
        self._has_block = True
        return segment.storage(nbytes, segment)


def _failure(error: BaseException) -> Failed:
    text = "".join(traceback.format_exception(error))
    summary = "".join(traceback.format_exception_only(error)).strip()
    if not isinstance(error, Exception):  # `sys.exit` here must not end the parent quietly
        return Failed(None, summary, text)
    try:
        return Failed(dumps_error(error), summary, text)
    except Exception:
        return Failed(None, summary, text)
