"""A small part of the French-English task of WMT 2014, as PaddlePaddle packed it.

A sample is three lists of ids: `<s>` source `<e>`; `<s>` target; and target `<e>`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from paddle_compat.legacy.v2 import _archives
from paddle_compat.legacy.v2.dataset import _files, common
from paddle_compat.legacy.v2.dataset.common import Reader

__all__ = ["convert", "gen", "get_dict", "model", "test", "train"]

URL_DEV_TEST = "http://www-lium.univ-lemans.fr/~schwenk/cslm_joint_paper/data/dev+test.tgz"
MD5_DEV_TEST = "7d7897317ddd8ba0ae5c5fa7248d3ff5"
URL_TRAIN = "http://paddlepaddle.cdn.bcebos.com/demo/wmt_shrinked_data/wmt14.tgz"
MD5_TRAIN = "0791583d57d5beb693b9414c5b36798c"
URL_MODEL = "http://paddlepaddle.bj.bcebos.com/demo/wmt_14/wmt14_model.tar.gz"
MD5_MODEL = "0cb4a5366189b6acba876491c8724fa3"

START, END, UNK = "<s>", "<e>", "<unk>"
UNK_IDX = 2
_LONGEST = 80  # ids


def _ending_in(tar_file: str, *endings: str) -> list[list[bytes]]:
    """For each ending, the contents of the members that have it."""
    found = list(_archives.tar_members(tar_file, lambda name: name.endswith(endings)))
    groups = [[text for name, text in found if name.endswith(ending)] for ending in endings]
    if not all(groups):
        raise FileNotFoundError(f"{tar_file} holds no file {endings[groups.index([])]}")
    return groups


def _dictionary(texts: list[bytes], size: int) -> dict[str, int]:
    if size <= UNK_IDX:
        raise ValueError(f"dict_size must leave room for {START}, {END} and {UNK}, but is {size}")
    if len(texts) > 1:
        raise ValueError(f"the archive has {len(texts)} dictionaries for one language")
    return _files.number_lines(texts[0], size)


def reader_creator(tar_file: str, file_name: str, dict_size: int) -> Reader:
    """As in 0.11, it skips pairs of more than 80 ids, and lines that are not two sentences."""

    def reader() -> Iterator[tuple[list[int], list[int], list[int]]]:
        *dictionaries, texts = _ending_in(tar_file, "src.dict", "trg.dict", file_name)
        source_ids, target_ids = (_dictionary(each, dict_size) for each in dictionaries)
        for line in (line for text in texts for line in _files.lines_of(text)):
            if line.count(b"\t") != 1:
                continue
            french, english = map(_files.words_of, line.split(b"\t"))
            source = [source_ids.get(word, UNK_IDX) for word in (START, *french, END)]
            target = [target_ids.get(word, UNK_IDX) for word in english]
            if max(len(source), len(target)) <= _LONGEST:
                yield source, [target_ids[START], *target], [*target, target_ids[END]]

    return reader


def _archive() -> str:
    return common._locate(URL_TRAIN, "wmt14", MD5_TRAIN)


def train(dict_size: int) -> Reader:
    return reader_creator(_archive(), "train/train", dict_size)


def test(dict_size: int) -> Reader:
    return reader_creator(_archive(), "test/test", dict_size)


def gen(dict_size: int) -> Reader:
    return reader_creator(_archive(), "gen/gen", dict_size)


def get_dict(dict_size: int, reverse: bool = True) -> tuple[dict[Any, Any], ...]:
    """For the source and the target: words by id, or, without `reverse`, ids by word."""
    both = [_dictionary(each, dict_size) for each in _ending_in(_archive(), "src.dict", "trg.dict")]
    return tuple({i: word for word, i in ids.items()} if reverse else ids for ids in both)


def model() -> Any:
    """The parameters of the published translation model."""
    from paddle_compat.legacy.v2.parameters import Parameters

    return Parameters.from_tar(common._locate(URL_MODEL, "wmt14", MD5_MODEL))


@common._fetcher
def fetch() -> None:
    _archive()
    common._locate(URL_MODEL, "wmt14", MD5_MODEL)


convert = common._converter(
    "wmt14", wmt14_train=lambda: train(30000), wmt14_test=lambda: test(30000)
)
