"""The class table: how every reader turns the label in a file into a class number."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from unicodedata import normalize

from paddle_compat.datasets.listing import natural_key
from paddle_compat.datasets.source import Source
from paddle_compat.datasets.text import quoted

_CLASS_NUMBER = re.compile(r"\+?(\d{1,9})(?:[.,]0*)?")


class ClassTable:
    """Classes in the order of their `names`. With `numbered`, a label may also be a number."""

    def __init__(self, names: Sequence[str] | None, numbered: bool = True) -> None:
        if isinstance(names, str):
            raise TypeError(f"label_names must be a list of names, not the one string {names!r}")
        self.names = None if names is None else list(names)
        spellings = [_composed(str(name)) for name in self.names or ()]
        self._numbers = {name: number for number, name in enumerate(spellings)}
        if len(self._numbers) < len(spellings):
            twice = next(name for at, name in enumerate(spellings) if self._numbers[name] != at)
            raise ValueError(f"two classes are named {quoted(twice)}")
        # Among classes named "1" and "2", a 1 cannot also be the second of them.
        places = map(str, range(len(spellings)))
        self._numbered = numbered and all(
            self._numbers.get(place, at) == at for at, place in enumerate(places)
        )

    @classmethod
    def of_splits(cls, place: Source, splits: Sequence[Collection[str]]) -> ClassTable:
        """The names that any split has, in order, so that a class has one number in all."""
        named = [set(map(_composed, names)) for names in splits]
        first_spellings: dict[str, str] = {}
        for name in (names := sorted(set().union(*named), key=natural_key)):
            first = first_spellings.setdefault(folded(name), name)
            # `A` and `a` are two classes only where one split has both.
            if not any({first, name} <= split for split in named):
                raise place.error(one_class_or_two(name, first))
        return cls(names, numbered=False)

    def __contains__(self, label: object) -> bool:
        return _composed(str(label)) in self._numbers

    def find(self, label: str) -> int | None:
        if label in self:
            return self._numbers[_composed(label)]
        match = _CLASS_NUMBER.fullmatch(label) if self._numbered else None
        return (
            int(match[1]) if match and int(match[1]) < len(self.names or range(1 << 31)) else None
        )

    @property
    def expected(self) -> str:
        """What `find` takes, for an error message."""
        if not self.names:
            return "a class number"
        return "one of label_names" + f" or 0 to {len(self.names) - 1}" * self._numbered


def is_placeholder(names: Collection[str], training: Collection[str]) -> bool:
    """A split's only name, such as "unknown", is no class unless the training split has it."""
    return len(names) == 1 and bool(training) and set(names).isdisjoint(training)


def is_class_number(label: str) -> bool:
    return _CLASS_NUMBER.fullmatch(label) is not None


def folded(name: str) -> str:
    """The same for spellings that probably mean one class."""
    return normalize("NFKC", name).casefold().strip().rstrip(".")


def one_class_or_two(name: str, other: str) -> str:
    return f"{quoted(name)} and {quoted(other)} may be one class or two; spell them alike"


def _composed(name: str) -> str:
    return normalize("NFC", name)  # macOS stores accents apart from their letters.
