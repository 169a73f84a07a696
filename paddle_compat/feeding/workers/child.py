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
from typing import Any

import _paddle_compat_hook
from paddle_compat.feeding.errors import WorkerError
from paddle_compat.feeding.workers.messages import Cancel, Channel, Done, Failed, Task
from paddle_compat.feeding.workers.pickling import dumps_error
from paddle_compat.feeding.workers.runner import TaskRunner
from paddle_compat.python2 import process

_PARENT_CHECK_MILLISECONDS = 500


def main(descriptor: int, lifeline: int, parent: int) -> None:
    os.set_inheritable(descriptor, False)
    _end_on_hang_up(lifeline)
    inbox = _Inbox(Channel(socket.socket(fileno=descriptor)), parent)
    sys.argv, segments_in_all, pickled_recipe = inbox.messages.get()
    runner: TaskRunner | None = None
    while True:
        task = inbox.next_task()
        descriptor_to_send = None
        answer: Done | Failed
        try:
            if runner is None:
                _paddle_compat_hook.inherit_shadowing()
                process.inherit()
                runner = TaskRunner(pickle.loads(pickled_recipe), segments_in_all)
            answer = runner.run(task, inbox.while_wanted)
            descriptor_to_send = runner.take_new_descriptor(task.segment)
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

    def while_wanted(self, entries: Iterator[Any]) -> Iterator[Any]:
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


def _failure(error: BaseException) -> Failed:
    text = "".join(traceback.format_exception(error))
    summary = "".join(traceback.format_exception_only(error)).strip()
    if not isinstance(error, Exception):  # `sys.exit` here must not end the parent quietly
        return Failed(None, summary, text)
    try:
        return Failed(dumps_error(error), summary, text)
    except Exception:
        return Failed(None, summary, text)
