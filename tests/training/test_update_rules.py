"""Every learning method with every option, against a plain model of the legacy rules."""

import itertools
import random

import numpy as np
import pytest

from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.training import updates
from paddle_compat.training.optim import methods
from support.optimizer_model import ParameterModel
from support.training import ROWS, WIDTH, assert_same, batch_of, classifier, machine_of, values_of

DENSE_ONLY = ("adadelta", "adam", "adamax")


def start(config):
    machine = machine_of(config)
    updater = api.ParameterUpdater.createLocalUpdater(config.opt_config)
    updater.init(machine)
    updater.startPass()
    return machine, updater


def backward(machine, updater, ids):
    out = api.Arguments.createArguments(0)
    machine.forwardBackward(batch_of(ids), out, updater.startBatch(len(ids)))


def step(machine, updater, ids):
    backward(machine, updater, ids)
    updater.finishBatch(0)


def random_config(method, sparse, decay, choose):
    config = classifier()
    opt, table = config.opt_config, config.model_config.parameters[0]
    opt.learning_method, opt.ada_epsilon, opt.ada_rou = method, 1e-3, 0.8
    opt.learning_rate_schedule = choose(["constant", "poly", "pass_manual"])
    opt.learning_rate_decay_a, opt.learning_rate_decay_b = 0.1, 0.6
    opt.learning_rate_args = "0:1.0,1:0.4"
    opt.gradient_clipping_threshold = choose([0, 0.2])
    opt.average_window = choose([0, 0.3, 0.5])
    if longest := choose([None, 3]):
        opt.max_average_window = longest
    table.sparse_update = sparse
    table.learning_rate = choose([1, 0.5])
    table.gradient_clipping_threshold = choose([0, 0.3])
    table.decay_rate = 0.4 if "l2" in decay else 0
    table.decay_rate_l1 = 0.05 if "l1" in decay else 0
    table.num_batches_regularization = 3 if "periodic" in decay else 1
    if not decay or (decay == "l2" and not sparse):
        table.momentum = 0.7
    return config


def compare_with_model(config, seed):
    machine, updater = start(config)
    initial = values_of(machine)["table"]
    model = ParameterModel(config.opt_config, config.model_config.parameters[0], initial)
    draw = np.random.default_rng(seed)
    for pass_id in range(3):
        updater.startPass()
        for number in range(4):
            # Adamax's model divides by zero for a row that has had no gradient.
            starts_dense = config.opt_config.learning_method == "adamax" and not number
            ids = np.arange(ROWS) if starts_dense else draw.integers(0, ROWS, 4)
            backward(machine, updater, ids)
            gradient = values_of(machine, api.PARAMETER_GRADIENT)["table"]
            model.step(len(ids), gradient, np.unique(ids))
            updater.finishBatch(0)
        assert not values_of(machine, api.PARAMETER_GRADIENT)["table"].any()
        updater.finishPass()
        model.finish_pass()
        updater.apply()
        averaged = values_of(machine)["table"]
        updater.restore()
        for found, wanted in ((values_of(machine)["table"], model.x), (averaged, model.averaged())):
            message = f"pass {pass_id}\n{config.opt_config}{config.model_config.parameters[0]}"
            np.testing.assert_allclose(found, wanted.ravel(), 1e-4, 1e-5, err_msg=message)


@pytest.mark.parametrize("method", methods.METHODS)
def test_methods_agree_with_the_model_under_every_option(device, method):
    layouts = [False] if method in DENSE_ONLY else [False, True]
    decays = ["", "l2", "l1", "l1 l2", "periodic l1 l2"]
    repeats = range(1 if device.is_gpu else 4)
    for seed, (sparse, decay, _) in enumerate(itertools.product(layouts, decays, repeats)):
        choose = random.Random(f"{method} {seed}").choice
        compare_with_model(random_config(method, sparse, decay, choose), seed)


def test_sparse_momentum_equals_momentum_across_its_restarts(device):
    results = []
    for sparse in (False, True):
        method = h.MomentumOptimizer(0.3, sparse=sparse)  # Restarts every 12 batches.
        machine, updater = start(classifier({"sparse_update": sparse}, learning_method=method))
        for _ in range(30):
            step(machine, updater, range(ROWS))
        results.append(values_of(machine))
    assert_same(*results, 1e-5)


def test_carrying_long_sums_changes_nothing(device, monkeypatch):
    config = classifier(learning_method=h.AdaGradOptimizer(), model_average=h.ModelAverage(0.5))
    results = []
    for period in (16384, 3):
        monkeypatch.setattr(methods, "CARRY_PERIOD", period)
        monkeypatch.setattr(updates, "CARRY_PERIOD", period)
        machine, updater = start(config)
        for _ in range(8):
            step(machine, updater, range(ROWS))
        updater.apply()
        results.append(values_of(machine))
    for kind in (api.PARAMETER_SUM2, api.PARAMETER_GRADIENT_SQURESUM):
        assert values_of(machine, kind)["table"].all()
    assert_same(*results, 1e-5)


def test_a_sparse_step_writes_only_to_touched_rows(device):
    config = classifier({"sparse_update": True, "l2_rate": 0.5})
    machine, updater = start(config)
    before = values_of(machine)["table"].reshape(ROWS, WIDTH)
    step(machine, updater, [2, 7, 2])
    changed = (values_of(machine)["table"].reshape(ROWS, WIDTH) != before).any(axis=1)
    assert np.flatnonzero(changed).tolist() == [2, 7]
    updater.catchUpWith()
    np.testing.assert_allclose(values_of(machine)["table"][:WIDTH], before[0] / 1.025, 1e-6)


@pytest.mark.parametrize(
    "method", [h.AdamOptimizer(), h.AdaDeltaOptimizer(), h.MomentumOptimizer(0.9)]
)
def test_sparse_update_where_it_is_undefined_is_dense_and_says_so(method):
    dense = start(classifier({"l2_rate": 0.1}, learning_method=method))
    with pytest.warns(UserWarning, match="'table' asks for sparse_update"):
        sparse = start(classifier({"l2_rate": 0.1, "sparse_update": True}, learning_method=method))
    for pair, ids in itertools.product((dense, sparse), ([1, 2], [5])):
        step(*pair, ids)
    assert_same(values_of(dense[0]), values_of(sparse[0]))


def test_adamax_leaves_cells_without_a_gradient_alone(device):
    machine, updater = start(classifier(learning_method=h.AdamaxOptimizer(0.9, 0.99)))
    before = values_of(machine)["table"]
    step(machine, updater, [0])
    np.testing.assert_array_equal(values_of(machine)["table"][WIDTH:], before[WIDTH:])


@pytest.mark.parametrize("sparse", [False, True])
def test_pruning_keeps_the_smallest_values_at_zero(device, sparse):
    config = classifier({"update_hooks": h.HookAttr("pruning", 0.75), "sparse_update": sparse})
    initial = values_of(machine_of(config))["table"]
    machine, updater = start(config)
    step(machine, updater, range(ROWS))
    table = values_of(machine)["table"]
    kept = np.sort(np.argsort(-abs(initial))[: ROWS * WIDTH // 4])
    np.testing.assert_array_equal(np.flatnonzero(table), kept)
    assert (table[kept] != initial[kept]).all()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("learning_method", "lion"),
        ("learning_rate_schedule", "cosine"),
        ("algorithm", "owlqn"),
        ("num_batches_per_send_parameter", 4),
    ],
)
def test_unsupported_settings_are_named(field, value):
    config = classifier()
    setattr(config.opt_config, field, value)
    with pytest.raises(api.UnsupportError, match=f"{field}.*{value}"):
        start(config)


def test_unsupported_attributes_are_named_and_listed():
    from paddle_compat.training.support import unsupported_parts

    config = classifier(learning_method=h.MomentumOptimizer(0.9))
    config.model_config.parameters[0].decay_rate_l1 = 0.1
    config.model_config.parameters[1].update_hooks.add(type="freeze")
    with pytest.raises(api.UnsupportError, match=r"'table' has momentum 0\.9.*L1"):
        start(config)
    assert ["freeze" in part for part in unsupported_parts(config)] == [False, True]
    assert unsupported_parts(classifier()) == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rate_schedule": "manual", "learning_rate_args": "10-0.5"}, "10-0.5"),
        ({"learning_rate_schedule": "manual"}, "learning_rate_args"),
        ({"learning_rate_schedule": "exp"}, "learning_rate_decay_b"),
        ({"learning_rate_schedule": "caffe_poly"}, "learning_rate_decay_a"),
        ({"learning_method": h.AdamOptimizer(beta1=1.0)}, "beta1"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        start(classifier(**settings))


def test_a_nan_cost_stops_before_the_step():
    machine, updater = start(classifier())
    step(machine, updater, [1])
    before = values_of(machine)
    backward(machine, updater, [2])
    with pytest.raises(FloatingPointError, match="NaN in batch 2 of pass 0"):
        updater.finishBatch(float("nan"))
    assert_same(values_of(machine), before)
    assert not values_of(machine, api.PARAMETER_GRADIENT)["table"].any()


def test_applying_twice_or_never_restoring_loses_no_trained_value():
    config = classifier(model_average=h.ModelAverage(0.5))
    plain, meddled = start(config), start(config)
    for ids in ([1, 2], [3], [4, 1]):
        step(*plain, ids)
        step(*meddled, ids)
        meddled[1].apply()
        meddled[1].apply()
    meddled[1].restore()
    meddled[1].restore()
    assert_same(values_of(plain[0]), values_of(meddled[0]))


def test_a_second_updater_does_not_inherit_scaled_sums():
    method = h.MomentumOptimizer(0.3, sparse=True)
    attr = {"sparse_update": True}
    config = classifier(attr, learning_method=method, model_average=h.ModelAverage(0.5))
    machine, first = start(config)
    for _ in range(9):
        step(machine, first, [1, 2])
    before = values_of(machine)
    second = api.ParameterUpdater.createLocalUpdater(config.opt_config)
    second.init(machine)
    step(machine, second, [1, 2])
    second.apply()
    assert_same(values_of(machine), before, 0.1)


def test_misuse_of_an_updater_is_an_error():
    config = classifier()
    updater = api.ParameterUpdater.createLocalUpdater(config.opt_config)
    with pytest.raises(RuntimeError, match="init"):
        updater.startBatch(1)
    with pytest.raises(TypeError, match="GradientMachine"):
        updater.init(None)
    with pytest.raises(ValueError, match="CREATE_MODE_TESTING"):
        updater.init(api.GradientMachine(config.model_config, api.CREATE_MODE_TESTING))
    updater.init(machine_of(config))
    with pytest.raises(ValueError, match="negative"):
        updater.startBatch(-1)
    with pytest.raises(ValueError, match="not of the machine"):
        updater.update(machine_of(config).getParameter(0))
    with pytest.raises(TypeError, match="OptimizationConfig"):
        api.ParameterUpdater.createLocalUpdater(config)
