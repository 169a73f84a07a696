"""The legacy `SequenceGenerator`, and its results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from paddle_compat import flags
from paddle_compat._native import Arguments, IVector
from paddle_compat.base.checks import whole_number
from paddle_compat.errors import RangeError
from paddle_compat.nn.groups.beam import Found
from paddle_compat.nn.network import Network
from paddle_compat.nn.word_by_word import WordByWord


class ISequenceResults:
    """What `SequenceGenerator.generateSequence` found, best first."""

    def __init__(self, found: Found, words: Sequence[str]) -> None:
        self._found = found
        self._words = words

    def _checked(self, id: int) -> int:
        if not 0 <= id < self.getSize():
            raise RangeError(f"result {id} is out of range: there are {self.getSize()}")
        return id

    def getSize(self) -> int:
        """The number of results."""
        return len(self._found.totals)

    def getScore(self, id: int) -> float:
        """The sum of the logarithms of a result's word probabilities."""
        return float(self._found.totals[self._checked(id)])

    def getSequence(self, id: int) -> list[int]:
        """A result's word ids. They include the end id, and not the begin id."""
        first, last = self._found.starts[self._checked(id) : id + 2]
        return [int(word) for word in self._found.words[first:last]]

    def getSentence(self, id: int, split: bool = False) -> str:
        """A result in the words of the dictionary. With `split`, a space follows each word."""
        ids = self.getSequence(id)
        if max(ids) >= len(self._words):
            count = len(self._words)
            raise RangeError(f"the id {max(ids)} has no word: the dictionary has {count} words")
        return "".join(self._words[word] + " " * bool(split) for word in ids)


class SequenceGenerator:
    """Beam search over a network that reads one word, as its last input, and ends in `maxid`.

    `GradientMachine.asSequenceGenerator` makes one. The beam is as wide as that `maxid` layer.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._words: list[str] = []
        self._begin, self._end, self._max_length = 0, 0, 100
        self._search: WordByWord | None = None

    def setDict(self, dict: Iterable[str]) -> None:
        """The word of each id, for `getSentence`."""
        self._words = list(dict)

    def setBos(self, bos: int) -> None:
        """The id that is fed before the first word."""
        self._begin = whole_number("the begin id", bos, 0)

    def setEos(self, eos: int) -> None:
        """The id that ends a sequence."""
        self._end, self._search = whole_number("the end id", eos, 0), None

    def setMaxLength(self, maxlength: int) -> None:
        """The most words that a result may have."""
        self._max_length, self._search = max(whole_number("max_length", maxlength, 0), 1), None

    def setBeamSize(self, beamSize: int) -> None:
        """Set `--beam_size`, unless given -1. Only machines that are created later follow it."""
        if beamSize not in (-1, 2**64 - 1):
            flags.restore({"beam_size": whole_number("the beam size", beamSize, 1)})

    def generateSequence(self, inArgs: Arguments) -> ISequenceResults:
        """Search from one sample, which has one row for each input but the last.

        As in PaddlePaddle, a slot for the word is appended to `inArgs`. They can be used again.
        """
        if not isinstance(inArgs, Arguments):
            raise TypeError(f"expected Arguments, got {type(inArgs).__name__}")
        search = self._search = self._search or WordByWord(
            self._network, self._end, self._max_length
        )
        *given, word = self._network.input_names
        if inArgs.getSlotNum() not in (len(given), len(given) + 1):
            raise ValueError(
                f"the sample has {inArgs.getSlotNum()} slots, but the network has {len(given)} "
                f"inputs before the word {word!r}: {', '.join(given)}"
            )
        if self._begin >= (size := self._network.layers[word].size):
            raise ValueError(f"the begin id {self._begin} is outside the {size} words of {word!r}")
        results = ISequenceResults(search.search(inArgs, self._begin), self._words)
        inArgs.resize(len(given) + 1)
        inArgs.setSlotIds(len(given), IVector.create([self._begin], False))
        return results
