"""The public test set of the CoNLL-2005 task on semantic roles, by Carreras and Màrquez.

A sample is one verb of a sentence, as nine sequences of the sentence's length: the words; the five
words around the verb, each repeated; the verb, repeated; a mark on those five words; and the tags.
"""

from __future__ import annotations

import gzip
import itertools
from collections.abc import Iterator, Mapping, Sequence

from paddle_compat.datasets.source import FormatError, reporting_damage
from paddle_compat.legacy.v2.dataset import _files, common
from paddle_compat.legacy.v2.dataset.common import Reader

__all__ = ["convert", "get_dict", "get_embedding", "test"]

_HOME = "http://paddlepaddle.bj.bcebos.com/demo/srl_dict_and_embedding/"
DATA_URL = "http://www.cs.upc.edu/~srlconll/conll05st-tests.tar.gz"
DATA_MD5 = "387719152ae52d60422c016e92a742fc"
WORDDICT_URL, WORDDICT_MD5 = _HOME + "wordDict.txt", "ea7fb7d4c75cc6254716f0177a506baa"
VERBDICT_URL, VERBDICT_MD5 = _HOME + "verbDict.txt", "0d2977293bbb6cbefab5b0f97db1e77c"
TRGDICT_URL, TRGDICT_MD5 = _HOME + "targetDict.txt", "d8c7f03ceb5fc2e5a0fa7503a4353751"
EMB_URL, EMB_MD5 = _HOME + "emb", "bf436eb0faa1f6f9103017f8be57cdb7"

UNK_IDX = 0
_FOLDER = "conll05st"
_CONTEXT = 2  # words on each side of the verb

Ids = Mapping[str, int]


def load_dict(filename: str) -> dict[str, int]:
    """The number of each line, by its text."""
    with open(filename, "rb") as file:
        return _files.number_lines(file.read())


def _tags(column: Sequence[str]) -> list[str]:
    """Brackets as tags: `(A0*`, `*`, `*)`, `*` gives `B-A0`, `I-A0`, `I-A0`, `O`."""
    tags, role = [], None
    for cell in column:
        if cell.startswith("("):
            role = cell[1:].partition("*")[0]
            tags.append(f"B-{role}")
        elif cell == "*" or (cell == "*)" and role):
            tags.append(f"I-{role}" if role else "O")
        else:
            raise ValueError(f"{cell!r} is not a role's bracket")
        if cell.endswith(")"):
            role = None
    return tags


def _roles(rows: Sequence[Sequence[str]]) -> list[tuple[str, list[str]]]:
    """A sentence's first column names its verbs, and each verb then has a column of brackets."""
    if len(set(map(len, rows))) > 1:
        raise ValueError("its rows differ in length")
    lemmas, *columns = zip(*rows, strict=True)
    verbs = [lemma for lemma in lemmas if lemma != "-"]
    if len(verbs) < len(columns):
        raise ValueError(f"it has {len(columns)} columns of roles, but {len(verbs)} verbs")
    return list(zip(verbs, map(_tags, columns), strict=False))


def corpus_reader(data_path: str, words_name: str, props_name: str) -> Reader:
    """Gives `(words, verb, tags)` from two gzipped members of an archive, with a line a word."""

    def reader() -> Iterator[tuple[list[str], str, list[str]]]:
        packed = _files.named_members(data_path, words_name, props_name)
        with reporting_damage(data_path):
            words, props = (_files.lines_of(gzip.decompress(member)) for member in packed)
        rows = map(_files.words_of, props)
        lines = enumerate(itertools.zip_longest(words, rows), start=1)
        for is_sentence, group in itertools.groupby(lines, key=lambda line: any(line[1])):
            if not is_sentence:
                continue
            numbers, pairs = zip(*group, strict=True)
            try:
                if not all(map(all, pairs)):
                    raise ValueError(f"it does not line up with {words_name}")
                roles = _roles([row for _, row in pairs])
            except ValueError as error:
                where = f"{data_path}:{props_name}, the sentence at line {numbers[0]}"
                raise FormatError(f"{where}: {error}") from None
            sentence = [_files.string_of(word) for word, _ in pairs]
            yield from ((sentence, verb, tags) for verb, tags in roles)

    return reader


def reader_creator(
    corpus_reader: Reader, word_dict: Ids, predicate_dict: Ids, label_dict: Ids
) -> Reader:
    def reader() -> Iterator[tuple[Sequence[int | None], ...]]:
        for words, verb, tags in corpus_reader():
            position, length = tags.index("B-V"), len(words)
            padded = ["bos"] * _CONTEXT + words + ["eos"] * _CONTEXT
            around = padded[position : position + 2 * _CONTEXT + 1]
            yield (
                [word_dict.get(word, UNK_IDX) for word in words],
                *([word_dict.get(word, UNK_IDX)] * length for word in around),
                [predicate_dict.get(verb)] * length,
                [int(abs(index - position) <= _CONTEXT) for index in range(length)],
                [label_dict.get(tag) for tag in tags],
            )

    return reader


def get_dict() -> tuple[dict[str, int], dict[str, int], dict[str, int]]:
    """The ids of the words, the verbs and the tags."""
    return (
        load_dict(common._locate(WORDDICT_URL, _FOLDER, WORDDICT_MD5)),
        load_dict(common._locate(VERBDICT_URL, _FOLDER, VERBDICT_MD5)),
        load_dict(common._locate(TRGDICT_URL, _FOLDER, TRGDICT_MD5)),
    )


def get_embedding() -> str:
    """The path of a parameter file with a trained vector for each word."""
    return common._locate(EMB_URL, _FOLDER, EMB_MD5)


def test() -> Reader:
    """The training set is not public, so programs train on this too."""
    member = "conll05st-release/test.wsj/{0}/test.wsj.{0}.gz".format
    path = common._locate(DATA_URL, _FOLDER, DATA_MD5)
    return reader_creator(corpus_reader(path, member("words"), member("props")), *get_dict())


@common._fetcher
def fetch() -> None:
    test()
    get_embedding()


convert = common._converter("conll05", conl105_train=test, conl105_test=test)
