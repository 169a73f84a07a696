"""Log lines in the legacy trainer's form, which users' scripts search and split into fields."""

from __future__ import annotations

import os
import sys
from datetime import datetime
from typing import Any

from paddle_compat import flags
from paddle_compat.base import stderr
from paddle_compat.base.text import printable

# Scripts pick lines by these tags, which were the places that wrote them.
BATCH = "TrainerInternal.cpp:165"
PASS = "TrainerInternal.cpp:181"
STATS = "TrainerInternal.cpp:206"
TEST = "Tester.cpp:115"
TEST_BATCH = "Tester.cpp:143"
TEST_PASS = "Tester.cpp:245"
SAVING = "GradientMachine.cpp:72"
LOADING = "GradientMachine.cpp:83"
TIMING = "Stat.cpp:102"
OTHER = "Trainer.cpp:0"


class Log:
    """Writes to standard error, round the progress bar if there is one. Only rank 0 speaks."""

    def __init__(self, rank: int) -> None:
        self._silent = rank != 0
        self._after_dots = False
        self.bar: Any = None

    def _write(self, level: int, tag: str, text: str) -> None:
        if self._silent or not stderr.is_open() or level < flags.get("minloglevel"):
            return
        text = printable(text)
        line = f"{'IW'[level]}{datetime.now():%m%d %H:%M:%S.%f} {os.getpid():5} {tag}] {text}\n"
        if self.bar is not None:
            self.bar.write(line, file=sys.stderr, end="")
            return
        stderr.write("\n" + line if self._after_dots else line)
        self._after_dots = False

    def info(self, tag: str, text: str) -> None:
        self._write(0, tag, text)

    def warning(self, text: str) -> None:
        self._write(1, OTHER, text)

    def dot(self) -> None:
        if not self._silent and self.bar is None:
            stderr.write(".")
            self._after_dots = True

    def close(self) -> None:
        if self._after_dots:
            stderr.write("\n")
            self._after_dots = False
