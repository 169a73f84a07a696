"""`SimpleData`, `MultiData`, constant slots and `usage_ratio`."""

from pathlib import Path

import numpy as np
import pytest

from paddle_compat.devices import get_device
from paddle_compat.nn import parameter_file
from paddle_compat.nn.network import Network
from paddle_compat.training.data import ConfigData
from paddle_compat.training.ranks import Ranks
from support.config_cases import parse_lines
from support.trainer_project import run_here

CLASSIFIER = """
def classifier(tag, size):
    Inputs(tag + 'x', tag + 'y')
    DataLayer(tag + 'x', size)
    DataLayer(tag + 'y', 100)
    Layer(tag + 'p', 'fc', size=100, active_type='softmax',
          inputs=Input(tag + 'x', parameter_name=tag + 'w'))
    Layer(tag + 'cost', 'multi-class-cross-entropy', inputs=[tag + 'p', tag + 'y'])
    Evaluator(tag + 'error', 'classification_error', [tag + 'p', tag + 'y'])
    Outputs(tag + 'cost')
Settings(algorithm='sgd', batch_size=6, learning_rate=1e-6)
"""
SOURCES = """MultiData([SimpleData('a.list', 1, data_ratio=2),
                        SimpleData('b.list', 2, is_main_data=False)])"""
TWO_TASKS = f"""
model_type('multi_nn')
TrainData({SOURCES}); TestData({SOURCES})
SubModelBegin('first'); classifier('a', 1); SubModelEnd('first')
SubModelBegin('second'); classifier('b', 2); SubModelEnd('second')
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A sample's values are its label."""
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("".join(f"{i} {i}\n" for i in range(10)))
    Path("b.txt").write_text("".join(f"{i} {i} {i}\n" for i in range(50, 53)))
    for name in "ab":
        Path(f"{name}.list").write_text(f"{name}.txt\n")


def batches(text, is_train=True, skip=0):
    config = parse_lines(CLASSIFIER, text)
    network = Network(config.model_config, get_device("cpu"))
    data = ConfigData(config, network, Ranks(), is_train)
    return [[np.asarray(slot).tolist() for slot in b.args] for b in data.read_pass(0, skip)]


def test_simple_data_is_shuffled_for_training_only():
    text = (
        "classifier('a', 1); source = SimpleData('a.list', 1); TrainData(source); TestData(source)"
    )
    assert [labels for _, labels in batches(text, False)] == [[0, 1, 2, 3, 4, 5], [6, 7, 8, 9]]
    seen = [pair for batch in batches(text) for pair in zip(*batch, strict=True)]
    assert seen != sorted(seen) == [([i], i) for i in range(10)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_simple_data_reads_a_file_as_users_save_it(encoding):
    Path("a.txt").write_bytes("1 0.5  -2\t3 \r\n\r\n2.0 4 5 6e0".encode(encoding))
    text = "classifier('a', 3); TestData(SimpleData('a.list', 1, context_len=1))"
    assert batches(text, False) == [[[[0.5, -2, 3], [4, 5, 6]], [1, 2]]]


@pytest.mark.parametrize(
    ("line", "message"),
    [("1 2 3", "3 fields"), ("1,2", "1 fields"), ("1 x", "'x'"), ("0.5 1", "whole")],
)
def test_a_bad_line_is_named(line, message):
    Path("a.txt").write_text(f"0 0\n{line}\n")
    with pytest.raises(ValueError, match=rf"a\.txt, line 2: .*{message}"):
        batches("classifier('a', 1); TrainData(SimpleData('a.list', 1))")


def test_usage_ratio_uses_every_sample_and_says_so():
    text = "classifier('a', 1); Settings(usage_ratio=0.5); TrainData(SimpleData('a.list', 1))"
    with pytest.warns(UserWarning, match="usage_ratio has no effect"):
        assert sum(len(labels) for _, labels in batches(text)) == 10


def test_constant_slots_follow_the_others():
    text = "classifier('a', 1); DataLayer('c', 1); Inputs('c')\n"
    text += "TestData(SimpleData('a.list', 1, constant_slots=[0.25]))"
    assert [batch[2] for batch in batches(text, False)] == [[[0.25]] * 6, [[0.25]] * 4]


def test_training_ends_with_the_main_source_and_starts_the_other_again():
    found = batches(TWO_TASKS)
    assert [(len(a), len(b)) for _, a, _, b in found] == [(4, 2), (4, 1), (2, 2)]
    assert sorted(label for _, a, _, _ in found for label in a) == list(range(10))
    assert sorted(found[0][3] + found[1][3]) == [50, 51, 52]
    assert batches(TWO_TASKS, skip=2) == found[2:]


def test_testing_reads_every_source_once():
    labels = [(a, b) for _, a, _, b in batches(TWO_TASKS, False)]
    assert labels == [([0, 1, 2, 3], [50, 51]), ([4, 5, 6, 7], [52]), ([8, 9], [])]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("data_ratio=2", "is_main_data=False", "is_main_data"),
        ("data_ratio=2", "data_ratio=20", "no sample for source 2"),
        (
            "SubModelEnd('second')",
            "SubModelEnd(); SubModelBegin('c'); SubModelEnd()",
            "3 sub-models",
        ),
    ],
)
def test_mistakes_in_multi_data(old, new, message):
    with pytest.raises(ValueError, match=message):
        batches(TWO_TASKS.replace(old, new))


def test_a_model_of_two_tasks_trains_and_tests_both(monkeypatch):
    Path("config.py").write_text(CLASSIFIER + "default_initial_std(0)" + TWO_TASKS)
    status, log = run_here(monkeypatch, "--config=config.py", "--num_passes=1", "--save_dir=out")
    assert status == 0, log
    assert "Test samples=13 " in log
    assert "aerror=" in log
    assert "berror=" in log
    # From zeros, only the classes that a task has seen gain weight.
    gained = parameter_file.read("out/pass-00000/bw").reshape(2, 100)[0] > 0
    assert np.flatnonzero(gained).tolist() == [50, 51, 52]
    assert parameter_file.read("out/pass-00000/aw")[9] > 0
