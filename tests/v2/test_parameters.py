import io
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from paddle_compat.config.builder import reset_ambient
from paddle_compat.legacy import v2 as paddle
from support.v2_models import (  # noqa: F401
    SAMPLES,
    batches,
    classifier,
    new_network,
    probabilities,
    trainer_for,
)

Parameters = paddle.parameters.Parameters
POINTS = [sample[:1] for sample in SAMPLES]


def tar_of(parameters):
    stream = io.BytesIO()
    parameters.to_tar(stream)
    stream.seek(0)
    return stream


def other_network(size, **attribute):
    x = paddle.layer.data("x", paddle.data_type.dense_vector(4))
    attribute = paddle.attr.Param(**attribute)
    return paddle.layer.fc(input=x, size=size, param_attr=attribute, bias_attr=False)


def test_values_that_were_read_are_the_ones_that_train():
    layer = other_network(500, name="w", initial_mean=3, initial_std=0.1)
    parameters = paddle.parameters.create(layer)
    drawn = parameters["w"].copy()
    assert drawn.shape == parameters.get_shape("w") == (4, 500)
    assert (drawn.mean(), drawn.std()) == pytest.approx((3, 0.1), abs=0.02)
    paddle.trainer.SGD(layer, parameters, paddle.optimizer.Adam())
    np.testing.assert_array_equal(parameters["w"], drawn.ravel())


def test_an_initializer_gives_the_values():
    layer = other_network(1, name="abc", initializer=lambda name: np.full((4, 1), len(name)))
    assert paddle.parameters.create(layer)["abc"].tolist() == [[3]] * 4


def test_set_reaches_the_trainer(device):
    model = classifier()
    trainer = trainer_for(model)
    model.parameters.set("w", model.parameters.get("w") * 0)
    assert trainer.test(batches).cost == pytest.approx(np.log(2))
    model.parameters.set("w", np.arange(8).reshape(2, 4).T)
    assert model.parameters["w"].tolist() == [0, 4, 1, 5, 2, 6, 3, 7]


def test_the_gradient_is_there_between_backward_and_the_update():
    model, seen = classifier(), []
    p = probabilities(model.parameters["w"], model.parameters["b"], SAMPLES[:1])

    def handle(event):
        if isinstance(event, paddle.event.EndForwardBackward):
            seen.append(model.parameters.get_grad("b"))

    trainer_for(model).train(lambda: [SAMPLES[:1]], event_handler=handle)
    np.testing.assert_allclose(seen, p - np.eye(2)[SAMPLES[0][1]], rtol=1e-4)


def test_a_wrong_name_or_shape_is_named():
    parameters = classifier().parameters
    with pytest.raises(ValueError, match="no parameter 'v'; there are: w, b"):
        parameters.get("v")
    with pytest.raises(ValueError, match=r"'w' has shape \(4, 2\), not \(2, 4\)"):
        parameters.set("w", np.zeros((2, 4)))
    with pytest.raises(TypeError, match="'b' takes real numbers"):
        parameters.set("b", [["1", "2"]])


@pytest.mark.parametrize(
    "copy", [lambda p: Parameters.from_tar(tar_of(p)), lambda p: pickle.loads(pickle.dumps(p))]
)
def test_trained_parameters_survive_a_copy(copy):
    model = classifier()
    trainer_for(model).train(batches)
    restored = copy(model.parameters)
    assert restored.names() == ["w", "b"]
    np.testing.assert_array_equal(restored["w"], model.parameters["w"].reshape(4, 2))


def test_a_tar_that_lacks_a_parameter(caplog):
    model = classifier()
    part = paddle.parameters.create(other_network(2, name="w"))
    with pytest.raises(ValueError, match="tar lacks 'b'"):
        paddle.infer(model.scores, Parameters.from_tar(tar_of(part)), POINTS)
    with pytest.raises(ValueError, match="tar lacks 'b'"):
        paddle.trainer.SGD(model.cost, Parameters.from_tar(tar_of(part)), paddle.optimizer.Adam())
    model.parameters.init_from_tar(tar_of(part))
    np.testing.assert_array_equal(model.parameters["w"], part["w"])
    assert "lacks 'b'" in caplog.text


def test_a_tar_that_does_not_fit_changes_nothing():
    parameters = classifier().parameters
    before = parameters["w"].copy()
    reset_ambient()
    wrong = paddle.parameters.create([other_network(2, name="w"), other_network(1, name="b")])
    with pytest.raises(ValueError, match=r"'b' has shape \(1, 2\), but \(4, 1\) in the tar"):
        parameters.init_from_tar(tar_of(wrong))
    with pytest.raises(ValueError, match="lacks every parameter"):
        parameters.init_from_tar(tar_of(paddle.parameters.create(other_network(2))))
    np.testing.assert_array_equal(parameters["w"], before)


def test_infer(device):
    model = classifier()
    expected = probabilities(model.parameters["w"], model.parameters["b"], SAMPLES)
    result = paddle.infer(model.scores, model.parameters, iter(POINTS))
    np.testing.assert_allclose(result, expected, rtol=1e-4)
    assert paddle.infer(model.scores, model.parameters, []) == []


def test_infer_with_several_outputs_and_other_fields():
    model = classifier()
    expected = probabilities(model.parameters["w"], model.parameters["b"], SAMPLES)
    best = paddle.layer.max_id(input=model.scores)
    ids = paddle.infer(best, model.parameters, POINTS, field="id")
    np.testing.assert_array_equal(ids, expected.argmax(axis=1))
    both = paddle.inference.Inference(model.parameters, [model.scores, model.scores * 2])
    np.testing.assert_allclose(both.infer(POINTS), np.vstack([expected, 2 * expected]), rtol=1e-4)
    assert len(both.infer(POINTS, flatten_result=False)) == 2
    with pytest.raises(ValueError, match="no field 'id'"):
        both.infer(POINTS, field="id")


def test_a_stored_topology_infers_and_names_only_legacy_classes():
    model, stream = classifier(), io.BytesIO()
    paddle.topology.Topology(model.scores).serialize_for_inference(stream)
    assert b"paddle_compat" not in stream.getvalue()
    inference = paddle.inference.Inference(model.parameters, fileobj=io.BytesIO(stream.getvalue()))
    expected = paddle.infer(model.scores, model.parameters, POINTS)
    np.testing.assert_array_equal(inference.infer(POINTS), expected)


def test_a_topology_stored_by_python_2():
    x = paddle.layer.data("x", paddle.data_type.dense_vector(2))
    parameters = paddle.parameters.create(paddle.layer.fc(x, 1, name="sum", bias_attr=False))
    parameters["_sum.w0"] = np.array([[1], [10]])
    with Path(__file__).with_name("legacy_topology.pickle").open("rb") as stream:
        inference = paddle.inference.Inference(parameters, fileobj=stream)
    assert inference.infer([([2, 3],)]).tolist() == [[32]]


@pytest.mark.parametrize("content", [b"", b"text", pickle.dumps({"protobin": print})])
def test_another_file_is_no_stored_topology(content):
    with pytest.raises(ValueError, match="not written by serialize_for_inference"):
        paddle.inference.Inference(Parameters(), fileobj=io.BytesIO(content))


def test_the_inner_names_that_old_programs_read():
    model = classifier()
    trainer = trainer_for(model)
    assert list(trainer.__parameters__.__param_conf__["w"].dims) == [4, 2]
    assert model.parameters.__gradient_machines__ == [trainer.__gradient_machine__]
    assert trainer.__topology__.proto() is trainer.get_topology_proto()


def test_infer_keeps_only_the_layers_that_it_still_needs():
    layer = paddle.layer.data("image", paddle.data_type.dense_vector(16 * 16 * 16))
    for _ in range(10):
        convolved = paddle.layer.img_conv(layer, 3, 16, num_channels=16, padding=1)
        layer = paddle.layer.addto([paddle.layer.batch_norm(convolved), layer])
    parameters, images = paddle.parameters.create(layer), np.zeros((64, 1, 4096), np.float32)
    tracemalloc.start()
    try:
        result = paddle.infer(layer, parameters, images)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.shape == (64, 4096)
    assert peak < 7 * result.nbytes  # of 31 layers of that size
