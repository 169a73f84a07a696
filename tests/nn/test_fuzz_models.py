"""Kernels check no bounds, so a stored model or a batch that is wrong must be refused before them.

Under the sanitizers this also proves that what is accepted stays inside its memory.
"""

import base64
import json
import random
from pathlib import Path

import pytest

from paddle_compat import UnsupportError
from paddle_compat._native import Arguments
from paddle_compat.api.machine import GradientMachine
from paddle_compat.config import messages
from paddle_compat.constants import PASS_TRAIN
from paddle_compat.nn.layers import LAYERS
from recordings import replay

CASES = [
    path
    for family in ("dense", "image", "sequence", "groups", "rare")
    for path in sorted(Path(replay.__file__).with_name("cases").glob(f"{family}/*.json"))
]
MUTANTS = 25


def scalar_fields(message):
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from scalar_fields(part)
        elif isinstance(value, int | str):
            yield message, field.name


def mutate(model, choose):
    message, name = choose([pair for layer in model.layers for pair in scalar_fields(layer)])
    old = getattr(message, name)
    if isinstance(old, bool):
        options = [not old]
    elif isinstance(old, int):
        options = [0, 1, old + 1, 2 * old, abs(old - 1)]
    elif name == "type":
        options = sorted(LAYERS)
    else:
        options = [each.name for each in [*model.layers, *model.parameters]]
    setattr(message, name, choose(options))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", CASES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_changed_model_runs_or_is_refused(path):
    case, choose = json.loads(path.read_text()), random.Random(path.stem).choice
    batch, refused = replay.converter_for(case)(case["batches"][0]), 0
    for _ in range(MUTANTS):
        model = messages.ModelConfig.FromString(base64.b64decode(case["model_proto"]))
        mutate(model, choose)
        try:
            machine = GradientMachine.createFromConfigProto(model)
            machine.randParameters()
            machine.forwardBackward(batch, Arguments.createArguments(0), PASS_TRAIN)
            machine.eval(machine.makeEvaluator())
        except (ValueError, UnsupportError) as error:
            assert any(word in str(error) for word in ("layer", "model", "evaluator")), error
            refused += 1
    assert refused
