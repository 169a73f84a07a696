import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from paddle_compat.commands.check import names_table
from paddle_compat.config import language
from paddle_compat.nn.support import unsupported_parts
from support.config_cases import CASES, parse_lines

STAR = "from paddle.trainer_config_helpers import *\n"


def check(folder, text, *options):
    (folder / "config.py").write_text(STAR + text)
    command = [sys.executable, "-m", "paddle_compat", "check", "config.py", *options]
    return subprocess.run(command, cwd=folder, env=os.environ, capture_output=True, text=True)


@pytest.mark.subprocess
def test_a_supported_python_2_config_is_described(tmp_path):
    done = check(
        tmp_path,
        """
print "side", get_config_arg('side', int)
define_py_data_sources2(['a', 'b', 'c'], None, 'provider', 'process')
settings(batch_size=10, learning_method=AdamOptimizer())
image = data_layer('pixel', get_config_arg('side', int) ** 2)
conv = img_conv_layer(input=image, num_channels=1, filter_size=3, num_filters=9 / 2, name='conv')
scores = fc_layer(input=conv, size=10, act=SoftmaxActivation(), name='scores')
outputs(classification_cost(input=scores, label=data_layer('label', 10)))
""",
        "--config_args=side=28",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["conv", "exconv", "4x26x26", "relu", "40", "pixel"] in rows
    assert ["scores", "fc", "10", "softmax", "27,050", "conv"] in rows
    assert "Parameters: 27,090 values" in done.stdout
    assert "Slots: pixel, label" in done.stdout
    assert not (tmp_path / "train.list").exists()


@pytest.mark.subprocess
def test_everything_unsupported_is_listed_at_once(tmp_path):
    done = check(
        tmp_path,
        """Settings(algorithm='owlqn', batch_size=1); TrainData(ProtoData('files'))
x = data_layer('x', 6)
def step(y):
    return fc_layer(input=[y, memory(name='state', size=2)], name='state', size=2)
states = recurrent_group(step=step, input=x)
with mixed_layer() as part:
    part += identity_projection(img_rnorm_layer(x, size=6))
pooled = img_pool_layer(input=part, pool_size=2)
evaluator_base(input=pooled, type='rankaug', name='rank')
outputs(sum_cost(input=states, name='cost', layer_attr=ExtraAttr(drop_rate=0.5)))
""",
    )
    assert done.returncode == 1, done.stderr
    listed = done.stdout.partition("Not supported:")[2]
    lines = {"img_rnorm_layer": 8, "on the cost 'cost'": 11}
    for name, line in lines.items():
        assert f"{name} (config.py, line {line})" in listed
    assert "'owlqn'" in listed
    assert "'proto'" in listed
    assert "'rankaug'" in listed
    assert "did not run" not in listed


@pytest.mark.subprocess
def test_names_after_an_early_end_are_still_found(tmp_path):
    done = check(
        tmp_path,
        "x = data_layer('x', 6, layer_attr=ExtraAttr(drop_rate=0.5))\n"
        "assert x.size == 2\nimg_rnorm_layer(x)\n",
    )
    assert done.returncode == 1
    assert "img_rnorm_layer (config.py, line 4)" in done.stdout
    assert "did not run to its end: config.py, line 3" in done.stdout


@pytest.mark.subprocess
def test_a_mistake_is_one_message(tmp_path):
    done = check(tmp_path, "fc_layer(input=data_layer('x', 6), size=-1)")
    assert done.returncode == 1
    assert re.fullmatch(r"paddle-compat check: error: config\.py, line 2: .*-1\n", done.stderr)


@pytest.mark.subprocess
def test_an_empty_config_does_not_pass(tmp_path):
    done = check(tmp_path, "")
    assert done.returncode == 1
    assert "describes no network" in done.stderr


def test_the_compatibility_page_has_the_current_table():
    page = (Path(__file__).parents[2] / "docs" / "compatibility.md").read_text()
    assert names_table() in page, "paste in the output of `paddle-compat check --names`"


@pytest.mark.parametrize("name", CASES)
def test_what_the_language_builds_can_be_run(name):
    assert unsupported_parts(parse_lines(*CASES[name]["config"]).model_config) == []


def test_those_cases_use_every_supported_layer():
    text = "\n".join(line for case in CASES.values() for line in case["config"])
    tests = Path(__file__).parents[1]
    for path in (
        *tests.glob("recordings/cases/*/*.json"),
        *tests.glob("groups/*.py"),
        *tests.glob("rare/*.py"),
    ):
        text += path.read_text()
    entries = language.entries("layer", "cost", "projection", "network", "evaluator")
    used = {entry.value for entry in entries if re.search(rf"\b{entry.name}\b", text)}
    assert [entry.name for entry in entries if entry.supported and entry.value not in used] == []
