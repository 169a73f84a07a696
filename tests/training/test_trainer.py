import functools
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from paddle_compat import flags
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from support.training import assert_same, batch_of, classifier, machine_of, values_of

BATCHES = [[1, 2, 3], [4, 1], [7, 8, 9, 2], [0, 5]]
NUMBER = r"([-+.e\d]+)"
ERROR = f"classification_error_evaluator={NUMBER} "


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_pass(trainer):
    costs = []
    trainer.startTrainPass()
    for ids in BATCHES:
        trainer.trainOneDataBatch(len(ids), batch_of(ids))
        costs.append(trainer.getForwardOutput()[0]["value"].sum())
    trainer.finishTrainPass()
    return costs


def test_it_takes_the_steps_of_the_updater(device):
    config = classifier(
        dropout=0.3, learning_method=h.AdamOptimizer(), gradient_clipping_threshold=0.1
    )
    trained, expected = machine_of(config), machine_of(config)
    run_pass(api.Trainer.create(config, trained))
    updater = api.ParameterUpdater.createLocalUpdater(config.opt_config)
    updater.init(expected)
    for ids in BATCHES:
        out = api.Arguments.createArguments(0)
        expected.forwardBackward(batch_of(ids), out, updater.startBatch(len(ids)))
        updater.finishBatch(0)
    assert_same(values_of(trained), values_of(expected))


def test_the_log_has_the_legacy_form_and_the_right_figures(device, capsys):
    api.initPaddle("--log_period=2", "--save_dir=saved")
    costs = run_pass(api.Trainer.create(classifier()))
    text = capsys.readouterr().err
    prefix = r"I\d{4} \d\d:\d\d:\d\d\.\d{6} +\d+ \w+\.cpp:\d+\] "
    batch = f"{prefix} Batch=(\\d) samples=(\\d+) AvgCost={NUMBER} CurrentCost={NUMBER} "
    batch += f"Eval: {ERROR} CurrentEval: {ERROR}\n"
    ending = f"{prefix} Pass=0 Batch=4 samples=11 AvgCost={NUMBER} Eval: {ERROR}\n"
    ending += f"{prefix}Saving parameters to ./saved/pass-00000\n"
    match = re.fullmatch(f"\\.\n{batch}\\.\n{batch}{ending}", text)
    assert match, text
    first, second, whole = np.split(np.array(match.groups(), float), [6, 12])
    assert first[:4] == pytest.approx([2, 5, sum(costs[:2]) / 5, sum(costs[:2]) / 5], 1e-5)
    assert second[:4] == pytest.approx([4, 11, sum(costs) / 11, sum(costs[2:]) / 6], 1e-5)
    assert whole == pytest.approx([second[2], (5 * first[5] + 6 * second[5]) / 11], 1e-5)


def test_a_test_period_uses_the_average_and_then_restores(device, capsys):
    config = classifier(model_average=h.ModelAverage(0.5))
    machine = machine_of(config)
    trainer = api.Trainer.create(config, machine)
    run_pass(trainer)
    trained = values_of(machine)
    trainer.startTestPeriod()
    trainer.testOneDataBatch(3, batch_of([1, 2, 3]))
    trainer.finishTestPeriod()
    assert_same(values_of(machine), trained)
    machine.loadParameters("output/model/pass-00000")
    assert not np.array_equal(values_of(machine)["table"], trained["table"])
    expected = machine.forwardTest(batch_of([1, 2, 3]))[0]["value"].mean()
    logged = re.search(f" Test samples=3 cost={NUMBER} Eval: {ERROR}", capsys.readouterr().err)
    assert float(logged[1]) == pytest.approx(expected, 1e-5)


def test_the_averaged_values_can_be_scored_on_training_batches(capsys):
    api.initPaddle("--log_period=1", "--average_test_period=2")
    run_pass(api.Trainer.create(classifier(model_average=h.ModelAverage(0.5))))
    assert len(re.findall(f"Averaged parameter: cost={NUMBER} Eval", capsys.readouterr().err)) == 2


def test_parameter_statistics(capsys):
    api.initPaddle("--show_parameter_stats_period=4")
    config = classifier(learning_method=h.AdaGradOptimizer())
    machine = machine_of(config)
    run_pass(api.Trainer.create(config, machine))
    (line,) = re.findall(r"\] table +(.*)", capsys.readouterr().err)
    figures = {name: float(x) for name, x in re.findall(f"(\\w+)={NUMBER}", line)}
    assert figures["max_val"] == pytest.approx(abs(values_of(machine)["table"]).max(), 1e-5)
    assert 0 < figures["avg_abs_grad"] < figures["max_grad"]
    assert figures["min_lr"] < figures["avg_lr"] < figures["max_lr"]


def test_only_values_that_were_never_set_are_drawn():
    config = classifier()
    machine = api.GradientMachine.createFromConfigProto(config.model_config)
    machine.getParameter(0).getBuf(api.PARAMETER_VALUE)[3] = 7
    api.Trainer.create(config, machine)
    table, weights, _ = values_of(machine).values()
    assert table.sum() == 7
    assert weights.all()


def test_a_step_reads_nothing_back_from_a_gpu(gpu):
    trainer = api.Trainer.create(classifier({"sparse_update": True, "l2_rate": 0.1}))
    from paddle_compat import Feeder, integer_value, sparse_binary_vector

    samples = [([i % 12], i % 3) for i in range(40)]
    batches = list(Feeder(samples, [sparse_binary_vector(12), integer_value(3)], 4))
    trainer.startTrainPass()
    reads = gpu.counters.reads
    for args in batches:
        trainer.trainOneDataBatch(4, args)
    assert gpu.counters.reads == reads


def test_a_nan_cost_names_its_batch_and_saves_nothing(device, tmp_path):
    config = classifier()
    machine = machine_of(config)
    trainer = api.Trainer.create(config, machine)
    run_pass(trainer)
    table = machine.getParameter(0).getBuf(api.PARAMETER_VALUE)
    table[7 * 5] = float("nan")  # In the row of id 7, which the third batch uses.
    trainer.startTrainPass()
    with pytest.raises(FloatingPointError, match="NaN in batch 3 of pass 1"):
        for ids in BATCHES:
            trainer.trainOneDataBatch(len(ids), batch_of(ids))
        trainer.finishTrainPass()
    assert [path.name for path in (tmp_path / "output/model").iterdir()] == ["pass-00000"]


def test_values_spoiled_by_the_last_step_are_not_saved(tmp_path):
    trainer = api.Trainer.create(classifier(learning_rate=1e39))
    trainer.trainOneDataBatch(1, batch_of([1]))
    with pytest.raises(FloatingPointError, match=r"'table' is NaN or infinite after batch 1 "):
        trainer.finishTrainPass()
    assert not list(tmp_path.iterdir())


def test_an_empty_batch_and_an_empty_pass_change_nothing(device, tmp_path):
    config = classifier(learning_method=h.AdamOptimizer())
    machine = machine_of(config)
    trainer = api.Trainer.create(config, machine)
    trainer.startTrainPass()
    trainer.trainOneDataBatch(0, batch_of([]))
    trainer.finishTrainPass()
    assert_same(values_of(machine), values_of(machine_of(config)))
    assert not list(tmp_path.iterdir())


def test_a_refused_batch_leaves_no_trace():
    config = classifier(dropout=0.3, learning_rate_decay_a=0.1, learning_rate_decay_b=0.5)
    machines = [machine_of(config), machine_of(config)]
    trainers = [api.Trainer.create(config, machine) for machine in machines]
    wrong = batch_of([1, 2])
    wrong.setSlotIds(1, api.IVector.create([0, 99]))
    with pytest.raises(ValueError, match="99"):
        trainers[0].trainOneDataBatch(2, wrong)
    for trainer in trainers:
        run_pass(trainer)
    assert_same(*map(values_of, machines))


def test_threads_take_whole_steps_in_turn(request):
    request.addfinalizer(functools.partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-6)
    config = classifier(learning_method=h.AdamOptimizer())
    results = []
    for threads in (1, 4):
        machine = machine_of(config)
        trainer = api.Trainer.create(config, machine)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(trainer.trainOneDataBatch, [3] * 200, [batch_of([1, 2, 3])] * 200))
        results.append(values_of(machine))
    assert_same(*results)


def test_misuse_is_an_error():
    trainer = api.Trainer.create(classifier())
    with pytest.raises(RuntimeError, match="startTestPeriod"):
        trainer.testOneDataBatch(1, batch_of([1]))
    with pytest.raises(TypeError, match="Arguments"):
        trainer.trainOneDataBatch(1, None)
    with pytest.raises(ValueError, match="batchSize is 0, but the batch has 2 rows"):
        trainer.trainOneDataBatch(0, batch_of([1, 2]))
    with pytest.raises(ValueError, match="no train data"):
        trainer.trainOneBatch(4)
    with pytest.raises(api.IOError, match="--config"):
        api.Trainer.createByCommandLine()
    with flags.overridden(start_pass=3), pytest.raises(OSError, match=r"pass-00002 was not found"):
        api.Trainer.create(classifier())
