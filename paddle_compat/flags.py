"""The process-wide legacy flags, and the functions of `swig_paddle` that read and set them."""

from __future__ import annotations

import os
import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from paddle_compat._flag_table import CHOICES, DEFAULTS, MINIMUMS, NOT_BUILT, VALUES, FlagValue
from paddle_compat.devices import cpu_stands_in, get_device
from paddle_compat.errors import DeviceError, UnsupportError

_TRUTHS = dict.fromkeys(["1", "true", "t", "yes", "y"], True) | dict.fromkeys(
    ["0", "false", "f", "no", "n"], False
)
_KINDS = {bool: "true, false, 1 or 0", int: "an integer", float: "a number"}

_initialisations = 0


def initPaddle(*args: str | Iterable[str]) -> None:
    """Set flags, as in `initPaddle("--use_gpu=1", "--trainer_count", "4")`.

    Calling it is optional. A flag that is not named keeps its value. If a flag is wrong, or the
    GPU that is asked for cannot be used, this raises and changes nothing.
    """
    global _initialisations
    argv = [word for arg in args for word in (arg if isinstance(arg, list | tuple) else [arg])]
    changes, others = _read(argv)
    for word in others:
        # Programs pass all of sys.argv, so a word that is no flag is no error.
        if word.partition("=")[0] in DEFAULTS and "=" in word:
            warnings.warn(f"{word!r} is ignored: a flag starts with '--'", stacklevel=2)
    _update_and_open_gpu(changes)
    _initialisations += 1


def initialisations() -> int:
    """How often `initPaddle` has succeeded. The random stream restarts each time."""
    return _initialisations


def isUsingGpu() -> bool:
    """The value of `--use_gpu`."""
    return bool(VALUES["use_gpu"])


def setUseGpu(useGpu: bool) -> None:
    """Set `--use_gpu`. Raises `DeviceError` if no GPU can be used."""
    _update_and_open_gpu({"use_gpu": _convert("use_gpu", useGpu)})


def isGpuVersion() -> bool:
    """Whether `--use_gpu=1` would find a GPU."""
    try:
        return os.environ.get("PADDLE_COMPAT_DEVICE") != "cpu" and get_device("gpu").is_gpu
    except DeviceError:
        return False


def getTrainerCount() -> int:
    """The value of `--trainer_count`."""
    return get("trainer_count")


def get(name: str) -> Any:
    """A flag's value, in its own type."""
    try:
        return VALUES[name]
    except KeyError:
        raise _unknown(name) from None


def parse(argv: Iterable[str]) -> list[str]:
    """Set all the flags in `argv`, or none if one is wrong. Returns the words that are no flags."""
    changes, others = _read(argv)
    VALUES.update(changes)
    return others


@contextmanager
def overridden(**values: FlagValue) -> Iterator[None]:
    """Give flags other values for the length of a `with` block."""
    changes = {name: _convert(name, value) for name, value in values.items()}
    before = {name: VALUES[name] for name in changes}
    VALUES.update(changes)
    try:
        yield
    finally:
        VALUES.update(before)


def snapshot() -> dict[str, FlagValue]:
    return dict(VALUES)


def restore(saved: Mapping[str, FlagValue]) -> None:
    VALUES.update(saved)


def _update_and_open_gpu(changes: Mapping[str, FlagValue]) -> None:
    before = snapshot()
    VALUES.update(changes)
    try:
        if isUsingGpu() and changes.keys() & {"use_gpu", "gpu_id"}:
            get_device("gpu")
    except BaseException:
        restore(before)
        raise


def _read(argv: Iterable[object]) -> tuple[dict[str, FlagValue], list[str]]:
    words = deque(map(_word, argv))
    changes: dict[str, FlagValue] = {}
    others: list[str] = []
    while words:
        word = words.popleft()
        if word == "--":
            others += words
            break
        match = re.fullmatch(r"--?([^=]+)(?:=(.*))?", word, re.DOTALL)
        if not match:
            others.append(word)
            continue
        name, text = match[1].replace("-", "_"), match[2]
        if text is None:
            name, text = _value_of_bare_flag(name, words)
        changes[name] = _convert(name, text)
    return changes, others


def _word(argument: object) -> str:
    if not isinstance(argument, str):
        raise TypeError(f"a flag is a string such as '--use_gpu=0', got {argument!r}")
    return argument


def _value_of_bare_flag(name: str, following: deque[str]) -> tuple[str, str]:
    """Read `--flag value`, `--switch` or `--noswitch`."""
    if name not in DEFAULTS:
        if name.startswith("no") and isinstance(DEFAULTS.get(name[2:]), bool):
            return name[2:], "false"
        raise _unknown(name)
    if isinstance(DEFAULTS[name], bool):
        has_value = following and (following[0].lower() in _TRUTHS or following[0].isdigit())
        return name, following.popleft() if has_value else "true"
    if not following or following[0].startswith("--"):
        raise ValueError(f"--{name} needs a value")
    return name, following.popleft()


def _convert(name: str, given: object) -> FlagValue:
    if name not in DEFAULTS:
        raise _unknown(name)
    kind = type(DEFAULTS[name])
    text = str(given)
    try:
        value: Any = _TRUTHS[text.strip().lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        raise ValueError(f"--{name} must be {_KINDS[kind]}, got {given!r}") from None

    if kind is str and text.endswith("\r"):
        raise ValueError(f"--{name} is {text!r}: its script has Windows line ends (CRLF)")
    if name in MINIMUMS and value < MINIMUMS[name]:
        raise ValueError(f"--{name} must be at least {MINIMUMS[name]}, got {value}")
    if name in CHOICES and value not in CHOICES[name]:
        raise ValueError(f"--{name} must be one of {', '.join(CHOICES[name])}, got {value!r}")
    if name in NOT_BUILT and value != NOT_BUILT[name]:
        raise UnsupportError(f"--{name}={text} is not supported")
    return False if name == "use_gpu" and value and cpu_stands_in() else value


def _unknown(name: str) -> ValueError:
    import difflib

    guesses = difflib.get_close_matches(name, DEFAULTS, n=1, cutoff=0.75)
    hint = f"; did you mean --{guesses[0]}?" if guesses else ""
    return ValueError(f"unknown flag --{name}{hint}")
