"""The sequence-generation classes of the legacy interface. Every call is refused."""

from __future__ import annotations

from typing import Any, NoReturn

from paddle_compat.errors import UnsupportError


def _refuse(self: object, *args: Any, **kwargs: Any) -> NoReturn:
    """Raises `UnsupportError`."""
    raise UnsupportError(f"{type(self).__name__}: sequence generation is not supported")


class SequenceGenerator:
    """Beam search. Not supported."""

    __init__ = _refuse
    generateSequence = setBeamSize = setBos = setDict = setEos = setMaxLength = _refuse


class ISequenceResults:
    """The results of a beam search. Not supported."""

    __init__ = _refuse
    getScore = getSentence = getSequence = getSize = _refuse
