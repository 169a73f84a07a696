"""No layer's plan keeps anything of the batch or the parameters that it was recorded with."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest

from paddle_compat import swig_paddle as api
from recordings import replay
from support.networks import buffers

_ALL = sorted(Path(replay.__file__).with_name("cases").glob("*/*.json"))


def _can_be_planned(path):
    if path.parent.name in ("slots", "generate", "groups", "optimizers", "sequence"):
        return False
    case = json.loads(path.read_text())
    is_fixed = all(name in ("dense_vector", "integer_value") for name, _ in case["input_types"])
    return is_fixed and case.get("job", "train") == "train"


def _all_that_shows(machine, evaluator, args, pass_type):
    out = api.Arguments.createArguments(0)
    machine.forward(args, out, pass_type)
    if pass_type == api.PASS_TRAIN:
        machine.backward()
    machine.eval(evaluator)
    return {
        "layers": machine.getLayerOutputs(machine._network.layers),
        "parameters": buffers(machine),
        "gradients": replay.buffers(machine, api.PARAMETER_GRADIENT),
        "evaluators": [evaluator.getValue(name) for name in evaluator.getNames()],
    }


@pytest.mark.filterwarnings("ignore:.*expected an integer id")  # One recording has such a label.
@pytest.mark.parametrize(
    "path", [*filter(_can_be_planned, _ALL)], ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_replays_equal_eager_runs(path):
    case, random = json.loads(path.read_text()), np.random.default_rng(0)
    model = base64.b64decode(case["model_proto"])
    machines = [api.GradientMachine.createByConfigProtoStr(model) for _ in range(2)]
    machines[1]._network.plans = False
    evaluators = [machine.makeEvaluator() for machine in machines]
    samples, convert = [x for batch in case["batches"] for x in batch], replay.converter_for(case)
    for turn in range(10):
        args = convert([samples[index] for index in random.integers(len(samples), size=4)])
        pass_type = api.PASS_TEST if turn % 2 and not case.get("training_only") else api.PASS_TRAIN
        found = []
        for machine, evaluator in zip(machines, evaluators, strict=True):
            for parameter in machine.getParameters():
                view = parameter.getBuf(api.PARAMETER_VALUE).toNumpyArrayInplace()
                view[:] = np.array(case["initial"][parameter.getName()]) * (1 - turn / 50)
            found.append(_all_that_shows(machine, evaluator, args, pass_type))
        np.testing.assert_equal(*found)
