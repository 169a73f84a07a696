"""The jobs of `paddle-compat train` on a translation model, with dropout and a sparse table."""

import re
from pathlib import Path

import pytest

from paddle_compat.nn import parameter_file
from support.trainer_project import run_apart
from support.training import assert_same

CONFIG = """\
from paddle.trainer_config_helpers import *

generating = get_config_arg("generating", bool, False)
define_py_data_sources2("train.list", "test.list", module="digits_provider",
                        obj="sources" if generating else "pairs")
settings(batch_size=5, learning_method=AdaGradOptimizer(), learning_rate=0.1)
table = ParamAttr(name="table", sparse_update=get_config_arg("sparse", bool, True))
source = data_layer("source", 9)
encoded = simple_gru(embedding_layer(source, 4), 4, reverse=True)

def decode(encoded, word):
    state = memory("state", 4)
    context = simple_attention(encoded, encoded, state, name="attention")
    dropping = ExtraAttr(drop_rate=0.2)
    gates = fc_layer([context, word], 12, name="gates", layer_attr=dropping)
    state = gru_step_layer(gates, state, name="state")
    return fc_layer(dropout_layer(state, 0.2), 9, SoftmaxActivation(), name="chances")

def train_step(encoded, word):
    return decode(encoded, embedding_layer(word, 4, param_attr=table))

if generating:
    words = GeneratedInput(9, "table", 4)
    found = beam_search(decode, [StaticInput(encoded), words], 0, 1, 2, 6, name="decoder")
    seqtext_printer_evaluator(found, "result.txt", id_input=data_layer("number", 1))
    outputs(found)
else:
    before, after = data_layer("before", 9), data_layer("after", 9)
    inputs(source, before, after)
    chances = recurrent_group(train_step, [StaticInput(encoded), before], name="decoder")
    outputs(classification_cost(chances, after))
"""
PROVIDER = """\
from paddle.trainer.PyDataProvider2 import *

def sentences(name):
    return [[2 + (3 * i + j) % 7 for j in range(i % 4)] for i in range(int(open(name).read()))]

@provider(input_types=[integer_value_sequence(9)] * 3)
def pairs(settings, name):
    return ((words, [0] + words, words + [1]) for words in sentences(name))

@provider(input_types=[integer_value_sequence(9), integer_value(9)])
def sources(settings, name):
    return ((words, number) for number, words in enumerate(sentences(name)))
"""
GENERATE = ["--job=test", "--config_args=generating=1", "--save_dir=model"]


@pytest.fixture
def train(train):
    Path("config.py").write_text(CONFIG)
    Path("digits_provider.py").write_text(PROVIDER)
    return train


def saved(folder):
    paths = [path for path in Path(folder).iterdir() if path.name.startswith(("table", "_"))]
    assert len(paths) == 14
    return {path.name: parameter_file.read(path) for path in paths}


def labels(path):
    return [int(each) for each in re.findall(r"^(\d+)$", Path(path).read_text(), re.MULTILINE)]


def test_a_resumed_run_ends_like_a_whole_one(train):
    train("--num_passes=2", "--save_dir=whole")
    train("--num_passes=1", "--save_dir=parts")
    train("--num_passes=1", "--save_dir=parts", "--start_pass=1")
    assert_same(saved("parts/pass-00001"), saved("whole/pass-00001"))


def test_a_sparse_table_in_a_step_learns_like_a_dense_one(train):
    for sparse in "01":
        train("--num_passes=1", f"--save_dir={sparse}", f"--config_args=sparse={sparse}")
    assert_same(saved("1/pass-00000"), saved("0/pass-00000"), 1e-5)


def test_the_gradient_check_passes(train):
    assert train("--job=checkgrad").count("true_delta") == 14


def test_the_test_job_generates_with_each_saved_pass(train):
    train("--num_passes=2", "--save_dir=model")
    Path("result.txt").write_text("99\n")
    train(*GENERATE, "--test_pass=0", "--num_passes=2", "--log_period=1")
    assert labels("result.txt") == [0, 1, 2, 3, 4] * 2
    assert re.match(
        r"0\n0\t-[\d.]+\t( \d)+\n1\t-[\d.]+\t( \d)+\n\n1\n", Path("result.txt").read_text()
    )


@pytest.mark.subprocess
def test_two_ranks_train_and_generate_like_one_process(train, mpiexec):
    train("--num_passes=1", "--save_dir=alone")
    for words in (["--save_dir=model"], [*GENERATE, "--test_pass=0"]):
        done = run_apart("--num_passes=1", *words, launcher=mpiexec)
        assert done.returncode == 0, done.stderr
    assert_same(saved("model/pass-00000"), saved("alone/pass-00000"), 1e-4)
    assert labels("result.txt.rank-00000") + labels("result.txt.rank-00001") == [0, 1, 2, 3, 4]
