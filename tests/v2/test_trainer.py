import io
import itertools

import numpy as np
import pytest

from paddle_compat.legacy import v2 as paddle
from support.v2_models import (  # noqa: F401
    SAMPLES,
    batches,
    classifier,
    new_network,
    probabilities,
    trainer_for,
)

ERROR = "classification_error_evaluator"


def by_hand(w, b, rate, momentum=0.0, decay=0.0):
    """One pass of momentum SGD. Yields each batch's cost and error, and the values after it."""
    values, speeds = [w.copy(), b.copy()], [0, 0]
    for batch in batches():
        points, labels = np.array([x for x, _ in batch]), [label for _, label in batch]
        p = probabilities(*values, batch)
        slope = p - np.eye(2)[labels]
        for i, grad in enumerate([points.T @ slope, slope.sum(axis=0)]):
            speeds[i] = momentum * speeds[i] - rate * (grad + decay * values[i])
            values[i] = values[i] + speeds[i]
        cost = -np.log(p[range(len(batch)), labels]).mean()
        yield cost, (p.argmax(axis=1) != labels).mean(), values[0].ravel()


def test_training_follows_the_formulas(device):
    model = classifier()
    steps = list(by_hand(model.parameters["w"], model.parameters["b"], 0.05, 0.5, 0.1))
    decay = paddle.optimizer.L2Regularization(0.1)
    optimizer = paddle.optimizer.Momentum(0.5, learning_rate=0.05, regularization=decay)
    events = []
    trainer_for(model, optimizer).train(batches, event_handler=events.append)

    batch_events = ["BeginIteration", "EndForwardBackward", "EndIteration"]
    names = [type(event).__name__ for event in events]
    assert names == ["BeginPass", *batch_events * 4, "EndPass"]
    ends = events[3::3]
    costs, errors, weights = zip(*steps, strict=True)
    assert [event.batch_id for event in ends] == [0, 1, 2, 3]
    np.testing.assert_allclose([event.cost for event in ends], costs, rtol=1e-4)
    np.testing.assert_allclose([event.metrics[ERROR] for event in ends], errors, rtol=1e-6)
    assert events[-1].metrics[ERROR] == pytest.approx(np.average(errors, weights=[16, 16, 16, 12]))
    np.testing.assert_allclose(model.parameters["w"], weights[-1], rtol=1e-4)


def test_test_gives_the_mean_cost_and_changes_nothing(device):
    model = classifier()
    w = model.parameters["w"]
    p = probabilities(w, model.parameters["b"], SAMPLES)
    labels = [label for _, label in SAMPLES]
    result = trainer_for(model).test(batches)
    assert result.cost == pytest.approx(-np.log(p[range(60), labels]).mean(), rel=1e-4)
    assert result.metrics == {ERROR: pytest.approx((p.argmax(axis=1) != labels).mean())}
    np.testing.assert_array_equal(model.parameters["w"], w.ravel())


def test_testing_in_a_handler_disturbs_neither_the_step_nor_the_metrics():
    model = classifier()
    steps = list(by_hand(model.parameters["w"], model.parameters["b"], 0.05))
    trainer, errors = trainer_for(model), []

    def handle(event):
        trainer.test(batches)
        if isinstance(event, paddle.event.EndIteration):
            errors.append(event.metrics[ERROR])

    trainer.train(batches, event_handler=handle)
    np.testing.assert_allclose(errors, [error for _, error, _ in steps], rtol=1e-6)
    np.testing.assert_allclose(model.parameters["w"], steps[-1][2], rtol=1e-4)


@pytest.mark.parametrize("feeding", [{"x": 2, "label": 0, "unused": 5}, ["label", "other", "x"]])
def test_feeding_picks_the_fields(feeding):
    trainer = trainer_for(classifier())

    def shuffled():
        return ([(label, None, x) for x, label in batch] for batch in batches())

    assert trainer.test(shuffled, feeding).cost == trainer.test(batches).cost


def test_mistakes_in_the_feeding_and_the_reader_are_named():
    trainer = trainer_for(classifier())
    with pytest.raises(ValueError, match="no entry for the data layer 'label'"):
        trainer.train(batches, feeding={"x": 0, "lable": 1})
    with pytest.raises(ValueError, match=r"sample 0 has no field 2.*'label'"):
        trainer.train(batches, feeding={"x": 0, "label": 2})
    with pytest.raises(TypeError, match="reader must be a function"):
        trainer.train(batches())
    with pytest.raises(ValueError, match="no samples"):
        trainer.test(lambda: [[]])


def reader_of(pattern):
    """Gives the batches in the passes marked `x`, and nothing in the others."""
    marks = iter(pattern)
    return lambda: batches() if next(marks) == "x" else []


@pytest.mark.parametrize("pattern", ["x.x", ".x", "xx.", "x..........x.x"])
def test_training_goes_on_after_a_pass_without_samples(pattern, caplog):
    model, ends = classifier(), []
    average = paddle.optimizer.ModelAverage(average_window=0.5)
    trainer = trainer_for(model, paddle.optimizer.Adam(model_average=average))

    def handle(event):
        if isinstance(event, paddle.event.EndPass):
            trainer.save_parameter_to_tar(io.BytesIO())
            ends.append((event.metrics[ERROR], model.parameters["w"].copy()))

    ends.append((0, model.parameters["w"].copy()))
    trainer.train(reader_of(pattern), len(pattern), handle)
    moved = [not np.array_equal(a, b) for (_, a), (_, b) in itertools.pairwise(ends)]
    assert moved == [mark == "x" for mark in pattern]
    assert caplog.text.count("gave no samples") == pattern.count(".")


@pytest.mark.parametrize(
    ("pattern", "passes", "named"),
    [(".", 1, "0"), ("x.", 2, "1"), ("xx" + "." * 11, 10**6, "2 or after it")],
)
def test_a_reader_that_stays_empty_is_refused(pattern, passes, named):
    with pytest.raises(ValueError, match=rf"no samples in pass {named}\. "):
        trainer_for(classifier()).train(reader_of(pattern), passes)


@pytest.mark.parametrize("kind", ["BeginIteration", "EndForwardBackward", "EndIteration"])
def test_an_exception_in_the_handler_ends_training_cleanly(kind):
    model = classifier()
    steps = list(by_hand(model.parameters["w"], model.parameters["b"], 0.05))
    trainer, closed = trainer_for(model), []

    def reader():
        try:
            yield from batches()
        finally:
            closed.append(True)

    def handle(event):
        if type(event).__name__ == kind and event.batch_id == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainer.train(reader, event_handler=handle)
    assert closed
    done = 2 if kind == "EndIteration" else 1
    np.testing.assert_allclose(model.parameters["w"], steps[done - 1][2], rtol=1e-4)
    trainer.train(lambda: list(batches())[done:])
    np.testing.assert_allclose(model.parameters["w"], steps[-1][2], rtol=1e-4)


def test_a_nan_cost_stops_training_before_it_reaches_the_parameters():
    model = classifier()
    before = model.parameters["w"].ravel()
    with pytest.raises(FloatingPointError, match="batch"):
        trainer_for(model).train(lambda: [[([np.nan] * 4, 0)]])
    np.testing.assert_array_equal(model.parameters["w"], before)


def test_a_trainer_has_the_defaults_of_its_own_optimizer_only():
    decay = paddle.optimizer.L2Regularization(0.25)
    first = paddle.optimizer.Momentum(0.9, regularization=decay)
    model = classifier()
    assert paddle.layer.parse_network(model.cost).parameters[0].decay_rate == 0.25
    plain = trainer_for(model, paddle.optimizer.Adam()).get_topology_proto().parameters[0]
    decayed = trainer_for(model, first).get_topology_proto().parameters[0]
    assert (plain.momentum, plain.decay_rate) == (0, 0)
    assert (decayed.momentum, decayed.decay_rate) == (0.9, 0.25)


def test_two_trainers_take_turns_on_one_set_of_parameters():
    model = classifier()
    steps = list(by_hand(model.parameters["w"], model.parameters["b"], 0.05))
    trainers = [trainer_for(model), trainer_for(model)]
    for index, batch in enumerate(batches()):
        trainers[index % 2].train(lambda batch=batch: [batch])
    np.testing.assert_allclose(model.parameters["w"], steps[-1][2], rtol=1e-4)


@pytest.mark.parametrize(
    "name", ["Momentum", "Adam", "Adamax", "AdaGrad", "DecayedAdaGrad", "AdaDelta", "RMSProp"]
)
def test_every_optimizer_lowers_the_cost(name):
    trainer = trainer_for(classifier(), getattr(paddle.optimizer, name)(learning_rate=0.02))
    before = trainer.test(batches).cost
    trainer.train(batches, num_passes=3)
    assert trainer.test(batches).cost < before


def test_the_saved_tar_holds_the_average_also_in_a_second_call_of_train():
    model = classifier()
    averaging = paddle.optimizer.ModelAverage(average_window=1)
    trainer = trainer_for(
        model, paddle.optimizer.Momentum(learning_rate=0.05, model_average=averaging)
    )
    for _ in range(2):
        w, b = model.parameters["w"].reshape(4, 2), model.parameters["b"]
        values = [value for _, _, value in by_hand(w, b, 0.05)]
        trainer.train(batches)
        saved = io.BytesIO()
        trainer.save_parameter_to_tar(saved)
        stored = paddle.parameters.Parameters.from_tar(io.BytesIO(saved.getvalue()))
        np.testing.assert_allclose(stored["w"].ravel(), np.mean(values, axis=0), rtol=1e-4)
        np.testing.assert_allclose(model.parameters["w"], values[-1], rtol=1e-4)
