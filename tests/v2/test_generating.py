"""A `paddle.v2` program that trains a group, and generates with its parameters."""

import io

import numpy as np
import pytest

from paddle_compat.config.builder import reset_ambient
from paddle_compat.legacy import v2 as paddle
from support.v2_models import new_network  # noqa: F401

layer, WORDS = paddle.layer, paddle.data_type.integer_value_sequence(6)


def echo(generating):
    """Says its source's last word, and then the end word."""
    source = layer.last_seq(layer.embedding(layer.data("source", WORDS), 8))

    def step(source, word):
        before = layer.memory("state", 8, boot_bias=paddle.attr.Param(name="boot"))
        state = layer.fc([source, word, before], 8, name="state")
        return layer.fc(state, 6, paddle.activation.Softmax(), name="chances")

    if generating:
        inputs = [layer.StaticInput(source), layer.GeneratedInputV2(6, "table", 8)]
        return layer.beam_search(step, inputs, 0, 1, beam_size=2, max_length=4, name="decoder")
    words = layer.embedding(layer.data("before", WORDS), 8, param_attr=paddle.attr.Param("table"))
    chances = layer.recurrent_group(step, [layer.StaticInput(source), words], name="decoder")
    return layer.classification_cost(chances, layer.data("after", WORDS))


def test_a_trained_group_generates():
    cost = echo(generating=False)
    parameters, stored = paddle.parameters.create(cost), io.BytesIO()
    trainer = paddle.trainer.SGD(cost, parameters, paddle.optimizer.Adam(learning_rate=0.05))
    samples = [([5, word], [0, word], [word, 1]) for word in range(2, 6)]
    trainer.train(lambda: [samples] * 60)
    parameters.to_tar(stored)
    stored.seek(0)

    reset_ambient()
    found, loaded = echo(generating=True), paddle.parameters.Parameters.from_tar(stored)
    totals, ids = paddle.infer(found, loaded, [([3],), ([2, 4],)], field=["prob", "id"])
    results = np.split(ids, np.flatnonzero(ids == -1) + 1)
    assert [results[0].tolist(), results[2].tolist()] == [[2, 3, 1, -1], [2, 4, 1, -1]]
    assert totals.shape == (2, 2) and (np.exp(totals[:, 0]) > 0.8).all()


def test_a_network_holds_only_the_groups_and_outputs_that_it_needs():
    words = layer.embedding(layer.data("words", WORDS), 3)
    paddle.networks.simple_gru(words, 2, name="unused")
    with pytest.raises(ZeroDivisionError):
        layer.recurrent_group(lambda word: 1 / 0, words)
    wanted, _ = layer.recurrent_group(
        lambda word: (layer.fc(word, 2, name="a"), layer.fc(word, 2, name="b")), words, name="g"
    )
    model = layer.parse_network(wanted)
    assert [part.name for part in model.sub_models] == ["root", "g"]
    assert [each.name for each in model.parameters][1:] == ["_a@g.w0", "_a@g.wbias"]
    assert paddle.infer(wanted, paddle.parameters.create(wanted), [([1, 2, 3],)]).shape == (3, 2)
