"""A resumed run ends with the same bits, whatever its provider's options and its layers."""

import random
import shutil
import sys
from pathlib import Path

import pytest

import py_paddle  # noqa: F401 (it supplies the `paddle` names)
from paddle_compat import swig_paddle as api
from paddle_compat.base import random_state
from paddle_compat.models.stored import read_stored
from support.training import assert_same

CONFIG = """\
from paddle.trainer_config_helpers import *

define_py_data_sources2("train.list", {test}, module="digits_provider", obj="samples")
settings(batch_size=4, learning_rate=0.05, learning_method=RMSPropOptimizer(), **{settings})
x, label = data_layer("x", 4), data_layer("label", 3)
inputs(x, label)
hidden = {layer}
outputs({cost})
"""
PROVIDER = """\
import random

import numpy
from paddle.trainer.PyDataProvider2 import *


def hook(settings, **_):
    settings.shift = random.random()


@provider(input_types=[dense_vector_sequence(4), integer_value(3)], init_hook=hook, {options})
def samples(settings, name):
    for i in range(random.randint(5, 7)):
        steps = numpy.random.rand(1 + i % 3, 4) + settings.shift + len(name)
        yield steps.astype("float32"), random.randrange(3)
"""
OPTIONS = [
    "pool_size=5",
    "min_pool_size=0",
    "pool_size=6, min_pool_size=3",
    "should_shuffle=False",
    "calc_batch_size=lambda sample: len(sample[0])",
    "calc_batch_size=lambda sample: len(sample[0]), can_over_batch_size=False",
    "check=True, check_fail_continue=True",
]
READ_AHEAD = """
from paddle_compat.config.builder import current
current().trainer.data_config.async_load_data = True
"""
TWO_SOURCES = """\
from paddle.trainer_config_helpers import *

def source(files, **options):
    data = PyData(files, load_data_module="digits_provider", load_data_object="samples", **options)
    data.type = "py2"
    return data

def task(x, label):
    return classification_cost(fc_layer(last_seq(x), 3, SoftmaxActivation()), label)

TrainData(MultiData([source("train.list"), source("long.list", is_main_data=False)]))
settings(batch_size=2, learning_rate=0.05)
slots = [data_layer(*each) for each in (("a", 4), ("b", 3), ("c", 4), ("d", 3))]
inputs(*slots)
outputs(task(*slots[:2]), task(*slots[2:]))
"""
DROP = "layer_attr=ExtraAttr(drop_rate=0.3)"
LAYERS = [
    f"fc_layer(last_seq(x), 5, {DROP})",
    "batch_norm_layer(fc_layer(first_seq(x), 5))",
    f"last_seq(recurrent_group(lambda t: fc_layer([t, memory('m', 5)], 5, name='m', {DROP}), x))",
    "embedding_layer(sampling_id_layer(fc_layer(last_seq(x), 6, SoftmaxActivation())), 5, "
    "param_attr=ParamAttr(sparse_update=True, l2_rate=0.1))",
    "pooling_layer(simple_lstm(x, 3))",
]
COSTS = [
    "classification_cost(fc_layer(hidden, 3, SoftmaxActivation()), label)",
    "nce_layer(hidden, label, 3, num_neg_samples=2)",
]


@pytest.mark.parametrize("case", range(2 * len(OPTIONS)))
def test_every_save_goes_on_to_the_same_bits(train, case):
    draw = random.Random(case)
    options = OPTIONS[case // 2] + ", cache=CacheType.CACHE_PASS_IN_MEM" * (case % 2)
    Path("digits_provider.py").write_text(PROVIDER.format(options=options))
    Path("train.list").write_text("a\nbb\nccc\n")
    config = CONFIG.format(
        test=draw.choice(["None", "'test.list'"]),
        settings=draw.choice(["{}", "dict(model_average=ModelAverage(0.5))"]),
        layer=LAYERS[case % len(LAYERS)],
        cost=draw.choice(COSTS),
    )
    Path("config.py").write_text(config + READ_AHEAD * (case % 3 == 0))
    common = ["--saving_period_by_batches=2", f"--test_period={draw.choice([0, 3])}"]
    common += [f"--seed={draw.choice([0, 5])}"]
    train(*common, "--num_passes=3", "--save_dir=whole")
    expected = read_stored("whole/pass-00002").values

    shutil.copytree("whole/pass-00000", "parts/pass-00000")
    for start in (1, 2):
        train(*common, "--num_passes=1", f"--start_pass={start}", "--save_dir=parts")
    assert_same(read_stored("parts/pass-00002").values, expected)
    within = draw.choice(sorted(Path("whole").glob("pass-*-*")))
    train(*common, "--num_passes=3", f"--init_model_path={within}", "--save_dir=rest")
    assert_same(read_stored("rest/pass-00002").values, expected)


@pytest.mark.parametrize("seeds_each_pass", [False, True])
@pytest.mark.parametrize("options", ["pool_size=5", "cache=CacheType.CACHE_PASS_IN_MEM"])
def test_a_trainer_on_the_configs_data_goes_on_to_the_same_bits(
    train, monkeypatch, options, seeds_each_pass
):
    def run(folder, passes):
        random_state.seed(7)
        api.initPaddle("--config=config.py", f"--save_dir={folder}", f"--start_pass={passes[0]}")
        trainer = api.Trainer.createByCommandLine()
        for number in passes:
            if seeds_each_pass:
                random_state.seed(number)
            trainer.startTrainPass()
            while trainer.trainOneBatch(3):
                pass
            trainer.finishTrainPass()
        trainer.finishTrain()
        del sys.modules["digits_provider"]

    monkeypatch.syspath_prepend(Path.cwd())
    Path("digits_provider.py").write_text(PROVIDER.format(options=options))
    Path("train.list").write_text("a\nbb\nccc\n")
    config = CONFIG.format(test="'test.list'", settings="{}", layer=LAYERS[0], cost=COSTS[0])
    Path("config.py").write_text(config)
    run("whole", range(3))
    for number in range(3):
        run("parts", [number])
    assert_same(read_stored("parts/pass-00002").values, read_stored("whole/pass-00002").values)


def test_several_cached_sources_go_on_to_the_same_bits(train):
    Path("digits_provider.py").write_text(
        PROVIDER.format(options="cache=CacheType.CACHE_PASS_IN_MEM")
    )
    Path("long.list").write_text("a\nbb\nccc\n")
    Path("config.py").write_text(TWO_SOURCES)
    common = ["--saving_period_by_batches=2", "--num_passes=3"]
    train(*common, "--save_dir=whole")
    shutil.copytree("whole/pass-00000", "passes/pass-00000")
    train("--num_passes=2", "--start_pass=1", "--save_dir=passes")
    train(*common, "--init_model_path=whole/pass-00001-001", "--save_dir=within")
    for folder in ("passes", "within"):
        found = read_stored(f"{folder}/pass-00002").values
        assert_same(found, read_stored("whole/pass-00002").values)


def test_reading_ahead_changes_no_result(train):
    Path("digits_provider.py").write_text(PROVIDER.format(options="pool_size=2"))
    Path("train.list").write_text("a\nbb\nccc\n")
    config = CONFIG.format(test="'test.list'", settings="{}", layer=LAYERS[0], cost=COSTS[0])
    for name, line in (("plain", ""), ("ahead", READ_AHEAD)):
        Path("config.py").write_text(config + line)
        train("--num_passes=2", "--test_period=2", f"--save_dir={name}")
    assert_same(read_stored("ahead/pass-00001").values, read_stored("plain/pass-00001").values)
