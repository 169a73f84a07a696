"""A provider as the trainer command loads and runs it."""

import pickle
import random
import sys

import pytest

from paddle_compat import UnsupportError, provider
from paddle_compat.config import messages
from paddle_compat.feeding.provider.batches import ProviderBatches, load_provider
from paddle_compat.feeding.provider.file_list import read_file_list
from support.feeding import IDS, ids

MODULE = """
from paddle_compat import integer_value, provider

def hook(settings, step, **rest):
    settings.step = step

@provider({"x": integer_value(99), "y": integer_value(99)}, init_hook=hook)
def process(settings, name):
    yield {"x": len(name), "y": settings.step}
"""


@pytest.fixture
def data_config(tmp_path, monkeypatch):
    (tmp_path / "tiny_provider.py").write_text(MODULE)
    (tmp_path / "train.list").write_text("a\nbbb\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield messages.DataConfig(
        type="py2",
        files=str(tmp_path / "train.list"),
        load_data_module="tiny_provider",
        load_data_object="process",
        load_data_args=pickle.dumps({"step": 7}, 0).decode(),
    )
    sys.modules.pop("tiny_provider", None)


def batches_of(count, batch_size, weigh=None, **options):
    decorated = provider(IDS, calc_batch_size=weigh)(lambda settings, file: iter(range(count)))
    return ProviderBatches(decorated(["file"]), batch_size, seed=5, **options)


def contents(batches):
    return [ids(batch.args) for batch in batches]


def test_a_config_names_the_provider_its_files_and_its_args(data_config, device):
    data = ProviderBatches(load_provider(data_config, ["y", "x"], is_train=False), 8, seed=0)
    [batch] = data.batches(0)
    assert (ids(batch.args, 0), ids(batch.args, 1), batch.size) == ([7, 7], [1, 3], 2)
    assert (batch.args[0].device, data.length) == (device.name, 1)


@pytest.mark.parametrize(
    ("field", "value", "error", "message"),
    [
        ("type", "proto", UnsupportError, "'proto'"),
        ("load_data_object", "missing", ValueError, "no provider named 'missing'"),
        ("load_data_object", "hook", TypeError, "decorate it with @provider"),
        ("files", "nowhere.list", FileNotFoundError, "file list 'nowhere.list'"),
    ],
)
def test_mistakes_in_a_data_source(data_config, field, value, error, message):
    setattr(data_config, field, value)
    with pytest.raises(error, match=message):
        load_provider(data_config, ["x"], is_train=True)


def test_a_pass_repeats_and_resumes():
    whole = contents(batches_of(30, 4).batches(2))
    assert contents(batches_of(30, 4).batches(2, skip=3)) == whole[3:]
    assert contents(batches_of(30, 4).batches(3)) != whole
    assert contents(batches_of(3, 4, shuffle=False).batches(0)) == [[0, 1, 2]]
    with pytest.raises(ValueError, match=r"after 9 batches.*only 8"):
        list(batches_of(30, 4).batches(2, skip=9))


def test_ranks_split_each_batch_and_all_take_every_step():
    whole = contents(batches_of(9, 4).batches(0))
    ranks = [list(batches_of(9, 4, lambda _: 1, part=(rank, 3)).batches(0)) for rank in range(3)]
    for step, shares in zip(whole, zip(*ranks, strict=True), strict=True):
        assert [each for share in contents(shares) for each in share] == step
        assert [share.size for share in shares] == list(map(len, contents(shares)))
        assert {share.total_size for share in shares} == {len(step)}


def test_the_batch_size_may_change_within_a_pass():
    data = batches_of(9, 2)
    batches = data.batches(0)
    assert next(batches).size == 2
    data.batch_size = 5
    assert [batch.size for batch in batches] == [5, 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["a b\né", "a b\r\né\r\n\r\n", "\n a b \ré\t\r"])
def test_file_lists_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "list").write_bytes(text.encode(encoding))
    assert read_file_list(tmp_path / "list") == ["a b", "é"]


@pytest.mark.parametrize(("text", "names"), [(" ", [" "]), ("\n", [""])])
def test_a_list_of_only_a_blank_line_names_one_file(tmp_path, text, names):
    (tmp_path / "list").write_text(text)
    assert read_file_list(tmp_path / "list") == names


def test_binary_data_is_no_file_list(tmp_path):
    (tmp_path / "list").write_bytes(b"\0\1")
    with pytest.raises(ValueError, match="must be text"):
        read_file_list(tmp_path / "list")


def test_only_the_list_for_testing_may_be_empty(data_config, tmp_path):
    (tmp_path / "train.list").write_text("")
    with pytest.raises(ValueError, match="names no file to train on"):
        load_provider(data_config, ["x"], is_train=True)
    with pytest.warns(UserWarning, match="names no file to test on"):
        empty = load_provider(data_config, ["x"], is_train=False)
    assert list(ProviderBatches(empty, 2, seed=0).batches(0)) == []


def test_prefetching_changes_no_draw_of_the_provider_or_of_a_pause():
    @provider(IDS, should_shuffle=False)
    def noisy(settings, file_name):
        for _ in range(20):
            yield random.randrange(99)

    def run(prefetch):
        random.seed(3)
        data = ProviderBatches(noisy(["file"]), 3, seed=5, prefetch=prefetch)
        seen = []
        for batch in data.batches(0, skip=1):
            with data.paused():
                seen.append((contents([batch]), batch.size, random.random()))
        return seen, data.length, random.random()

    assert run(prefetch=4) == run(prefetch=0)
