import numpy as np
import pytest

from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.training.optim import methods
from support.training import ROWS, WIDTH, assert_same, batch_of, classifier, machine_of, values_of

BATCHES = [[1, 2, 3], [4, 1], [7, 8, 9, 2]]


def with_updater(config):
    machine = machine_of(config)
    updater = api.ParameterUpdater.createLocalUpdater(config.opt_config)
    updater.init(machine)
    for ids in BATCHES:
        out = api.Arguments.createArguments(0)
        machine.forwardBackward(batch_of(ids), out, updater.startBatch(len(ids)))
        updater.finishBatch(0)
    return values_of(machine)


def with_optimizers(config, by_rows):
    settings = api.OptimizationConfig.createFromProto(config.opt_config)
    kinds = api.ParameterOptimizer.create(settings).getParameterTypes()
    machine = api.GradientMachine.createFromConfigProto(config.model_config, 0, kinds)
    optimizers = []
    for parameter, start in zip(
        machine.getParameters(), values_of(machine_of(config)).values(), strict=True
    ):
        parameter.getBuf(api.PARAMETER_VALUE).copyFromNumpyArray(start)
        optimizers.append(api.ParameterOptimizer.create(settings))
        optimizers[-1].init(ROWS, parameter.getConfig())

    def update(parameter):
        optimizer, vectors = optimizers[parameter.getID()], parameter.getBufs()
        if by_rows and parameter.getName() == "table":
            for row in ids:
                optimizer.update(rows_of(vectors, row), parameter.getConfig(), row)
        else:
            optimizer.update(vectors, parameter.getConfig())
        if callback := optimizer.needSpecialTraversal(parameter.getConfig()):
            callback(vectors, parameter.getConfig(), api.NO_SPARSE_ID)
        gradient = parameter.getBuf(api.PARAMETER_GRADIENT)
        assert gradient.copyToNumpyArray().any()  # Clearing it is the program's job.
        gradient.copyFromNumpyArray(np.zeros(len(parameter), np.float32))

    samples = 0
    for ids in BATCHES:
        samples += len(ids)
        for optimizer in optimizers:
            optimizer.startBatch(samples)
        machine.forwardBackward(batch_of(ids), api.Arguments.createArguments(0), 0, update)
        for optimizer in optimizers:
            optimizer.finishBatch()
    return values_of(machine)


def rows_of(vectors, row):
    def part(vector):
        values = vector.toNumpyArrayInplace()[row * WIDTH : (row + 1) * WIDTH]
        return api.Vector.createCpuVectorFromNumpy(values, False)

    return [None if vector is None else part(vector) for vector in vectors]


def scheduled(method, sparse=False):
    config = classifier(
        {"sparse_update": sparse},
        learning_method=h.MomentumOptimizer(0.5),
        learning_rate_decay_a=0.1,
        learning_rate_decay_b=0.5,
    )
    config.opt_config.learning_method = method
    return config


@pytest.mark.parametrize("method", methods.METHODS)
def test_it_takes_the_steps_of_the_updater(device, method, monkeypatch):
    monkeypatch.setattr(methods, "CARRY_PERIOD", 2)
    assert_same(with_optimizers(scheduled(method), False), with_updater(scheduled(method)), 1e-6)


@pytest.mark.parametrize("method", ["momentum", "sparse_momentum", "rmsprop", "adagrad"])
def test_single_rows_take_the_steps_of_a_sparse_update(method):
    expected = with_updater(scheduled(method, sparse=True))
    assert_same(with_optimizers(scheduled(method), by_rows=True), expected, 1e-6)


def test_parameter_types_are_the_legacy_ones():
    kinds = {
        name: api.ParameterOptimizer.create(scheduled(name).opt_config).getParameterTypes()
        for name in ("momentum", "adam", "rmsprop")
    }
    assert kinds == {"momentum": (0, 1, 2), "adam": (0, 1, 2, 14), "rmsprop": (0, 1, 2, 11, 10, 6)}


def test_bad_buffers_and_rows_are_errors():
    parameter = machine_of(classifier()).getParameter(0)
    config, vectors = parameter.getConfig(), parameter.getBufs()
    adam, rmsprop = (
        api.ParameterOptimizer.create(scheduled(m).opt_config) for m in ("adam", "rmsprop")
    )
    with pytest.raises(ValueError, match=r"'table'.*buffer 14"):
        adam.update(vectors, config)
    vectors = [api.Vector.createZero(4) for _ in vectors]
    with pytest.raises(api.UnsupportError, match="single rows"):
        adam.update(vectors, config, 0)
    rmsprop.init(3, config)
    with pytest.raises(api.RangeError, match=r"sparseId 3.* 3 rows"):
        rmsprop.update(vectors, config, 3)
    vectors[2] = api.Vector.createZero(3)
    with pytest.raises(ValueError, match=r"has 4 numbers.*has 3"):
        adam.update(vectors, config)
