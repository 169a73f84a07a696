"""A small legacy project for `paddle-compat train`, and ways to run it."""

import contextlib
import io
import os
import subprocess
import sys
from pathlib import Path

from paddle_compat import flags
from paddle_compat.commands import train
from paddle_compat.nn import parameter_file

SAMPLES = 23

CONFIG = """\
from paddle.trainer_config_helpers import *

define_py_data_sources2("train.list", "test.list", module="digits_provider",
                        obj=get_config_arg("provider", str, "fresh"))
method = {"adam": AdamOptimizer, "rmsprop": RMSPropOptimizer}[get_config_arg("method", str, "adam")]
sparse = method is RMSPropOptimizer
settings(batch_size=get_config_arg("batch", int, 4), learning_method=method(),
         learning_rate=get_config_arg("rate", float, 0.05),
         learning_rate_decay_a=0.01, learning_rate_decay_b=0.5,
         model_average=ModelAverage(0.5) if sparse else None)
table = ParamAttr(name="table", sparse_update=sparse, l2_rate=0.1)
ids, label = data_layer("id", 12), data_layer("label", 3)
inputs(ids, label)
hidden = fc_layer(ids, get_config_arg("width", int, 5), param_attr=table,
                  layer_attr=ExtraAttr(drop_rate=0.2))
scores = fc_layer(hidden, 3, act=SoftmaxActivation())
if get_config_arg("predict", bool, False):
    outputs(scores)
else:
    outputs(classification_cost(scores, label))
"""

PROVIDER = """\
import random

from paddle.trainer.PyDataProvider2 import *

TYPES = [sparse_float_vector(12), integer_value(3)]


def samples(settings, name):
    count = int(open(name).read())
    for i in range(count):
        noise = random.random() if name == "train.txt" else 0.0
        yield [(i % 12, 1 + noise)], i % 3


fresh = provider(input_types=TYPES, pool_size=8)(samples)
cached = provider(input_types=TYPES, cache=CacheType.CACHE_PASS_IN_MEM)(samples)
"""


def make_project(folder, samples=SAMPLES):
    files = {
        "config.py": CONFIG,
        "digits_provider.py": PROVIDER,
        "train.list": "train.txt\n",
        "test.list": "test.txt\n",
        "train.txt": str(samples),
        "test.txt": "5",
    }
    for name, text in files.items():
        Path(folder, name).write_text(text)


def run_here(monkeypatch, *words):
    """Run the command in this process, as Python 3. Returns its status and its log."""
    import py_paddle  # noqa: F401 (it supplies the `paddle` names)

    monkeypatch.setattr(train.launch, "start", lambda folders, translate: None)
    monkeypatch.syspath_prepend(os.getcwd())
    saved = flags.snapshot()
    flags.initPaddle()  # Starts the random numbers anew, as a new process would.
    try:
        with contextlib.redirect_stderr(io.StringIO()) as log:
            return train.main(["--dot_period=0", *words]), log.getvalue()
    finally:
        flags.restore(saved)
        sys.modules.pop("digits_provider", None)


COMMAND = [sys.executable, "-m", "paddle_compat", "train", "--config=config.py"]


def run_apart(*words, launcher=()):
    return subprocess.run(
        [*launcher, *COMMAND, *words], capture_output=True, text=True, timeout=120
    )


def saved_values(folder):
    paths = [path for path in Path(folder).iterdir() if path.name.startswith(("table", "_"))]
    assert len(paths) == 4
    return {path.name: parameter_file.read(path) for path in paths}


def messages(log):
    """The log's lines without their time stamps."""
    return [line.split("] ", 1)[1].strip() for line in log.splitlines() if ".cpp:" in line]
