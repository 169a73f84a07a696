"""The messages that groups become, and the mistakes that a config can make with them."""

import base64
import json
from pathlib import Path

import pytest

from paddle_compat.config import messages
from recordings import replay

RECORDINGS = Path(replay.__file__).with_name("cases")
WITH_GROUPS = [
    path
    for family in ("groups", "generate")
    for path in sorted((RECORDINGS / family).glob("*.json"))
]
START = """
x = data_layer('x', 6)
def search(bos_id=0, eos_id=1, **options):
    step = lambda fixed, word: fc_layer([fixed, word], 5, SoftmaxActivation())
    words = GeneratedInput(size=5, embedding_name='words', embedding_size=2)
    return beam_search(step, [StaticInput(x), words], bos_id, eos_id, name='s', **options)
"""


def parse(text):
    return replay.parse({"config": [START, text]}).model_config


@pytest.mark.parametrize("path", WITH_GROUPS, ids=lambda path: path.stem)
def test_the_message_is_the_legacy_one(path):
    case = json.loads(path.read_text())
    stored = messages.ModelConfig.FromString(base64.b64decode(case["model_proto"]))
    assert replay.parse(case).model_config == stored


def test_units_and_ends_have_the_legacy_names():
    model = parse("""
def step(t, word, size):
    eos_layer(word, 1)
    return gru_unit(t), lstmemory_unit(fc_layer(t, size))
outputs(recurrent_group(step, [x, data_layer('word', 3), 8], name='g'))
""")
    assert list(model.output_layer_names) == ["__gru_unit_0__", "__lstm_unit_0__"]
    names = {layer.name for layer in model.layers}
    assert {"__eos_layer_0__@g", "__gru_unit_0__+delay1@g", "__lstm_unit_0___state@g"} <= names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recurrent_group(lambda t: fc_layer([t, memory('no', 2)], 2), x, name='g')", "'no'.*'g'"),
        ("recurrent_group(lambda t: fc_layer([t, memory(None, 2)], 2), x)", "names no layer"),
        ("recurrent_group(lambda t: fc_layer(memory('a', 2), 3, name='a'), x)", "'a' has size 3"),
        ("memory('a', 2)", "only be used inside a recurrent group"),
        ("y = fc_layer(x, 2, name='y'); recurrent_group(lambda t: fc_layer(y, 2), x)", "Static"),
        ("recurrent_group(lambda t: None, x, name='g')", "step of g"),
        ("recurrent_group(lambda t: memory('a', 6, boot_layer=x, boot_bias=True), x)", "only one"),
        ("search(bos_id=5, beam_size=2)", "'s' has bos_id=5, outside its vocabulary of 5"),
        ("search(eos_id=-1, beam_size=2)", "'s' has eos_id=-1"),
        ("search(beam_size=0)", "beam_size"),
        ("search(beam_size=1, max_length=0)", "longest length"),
        ("beam_search(lambda x: x, [x], 0, 1, 2)", "one GeneratedInput"),
        ("recurrent_group(lambda t: get_output_layer(gru_unit(t), 'state'), x)", "no output 'st"),
        ("model_type('recurrent_nn'); RecurrentLayerGroupBegin('g', ['x'], [])", "never ended"),
    ],
)
def test_a_mistake_is_named(text, message):
    imports = "from paddle.trainer.config_parser import *\n"
    with pytest.raises((ValueError, TypeError), match=message):
        parse(imports + text)
