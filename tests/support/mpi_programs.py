"""Programs for two MPI ranks: `python -m support.mpi_programs NAME`."""

import sys
import time

import numpy as np

from paddle_compat import DataProviderConverter, dense_vector, integer_value
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from paddle_compat.nn.layers.fully_connected import FullyConnected
from paddle_compat.training import exchange, ranks
from support.training import assert_same, batch_of, classifier, machine_of, values_of

# Each rank's ids in each batch: uneven, with an empty share, and with rank 1 ending early.
SHARES = [([1, 2], [3, 1]), ([4, 5, 6], [7]), ([], [8, 2]), ([9], None), ([0, 1], None)]


def configs():
    schedule = {"learning_rate_decay_a": 0.1, "learning_rate_decay_b": 0.5}
    yield classifier(learning_method=h.AdamOptimizer(), gradient_clipping_threshold=0.3, **schedule)
    yield classifier(
        {"sparse_update": True, "l2_rate": 0.2},
        learning_method=h.RMSPropOptimizer(epsilon=1e-2),
        model_average=h.ModelAverage(0.5),
        **schedule,
    )


def with_updater(updater, machine, batches):
    updater.init(machine)
    for _ in range(2):
        updater.startPass()
        for ids in batches:
            pass_type = updater.startBatch(len(ids))
            if ids:
                machine.forwardBackward(batch_of(ids), api.Arguments.createArguments(0), pass_type)
            updater.finishBatch(0)
        updater.finishPass()
    updater.apply()
    return values_of(machine)


def with_trainer(config, machine, batches):
    trainer = api.Trainer.create(config, machine)
    for _ in range(2):
        trainer.startTrainPass()
        for ids in batches:
            trainer.trainOneDataBatch(len(ids), batch_of(ids))
        trainer.finishTrainPass()
    trainer.startTestPeriod()
    return values_of(machine)


def errors_by_pass(updater, batches):
    """Of an evaluator that is started for each pass, and of one that never is."""
    machine = machine_of(classifier())
    updater.init(machine)
    evaluators, errors = [machine.makeEvaluator(), machine.makeEvaluator()], []
    for _ in range(3):
        updater.startPass()
        evaluators[0].start()
        for ids in batches:
            pass_type = updater.startBatch(len(ids))
            machine.forwardBackward(batch_of(ids), api.Arguments.createArguments(0), pass_type)
            for evaluator in evaluators:
                machine.eval(evaluator)
            updater.finishBatch(0)
        updater.finishPass()
        errors += [each.getValue(each.getNames()[0]) for each in evaluators]
    return errors


def evaluators_agree(mine, together):
    opt = classifier().opt_config
    expected = errors_by_pass(api.ParameterUpdater.createLocalUpdater(opt), together)
    assert errors_by_pass(api.ParameterUpdater.createRemoteUpdater(opt), mine) == expected
    assert any(expected)


def dense_batches_agree(rank):
    """Their steps are planned and replayed."""

    def network():
        h.settings(batch_size=4, learning_rate=0.05, learning_method=h.MomentumOptimizer(0.5))
        scores = h.fc_layer(h.fc_layer(h.data_layer("x", 6), 5), 3, h.SoftmaxActivation())
        h.outputs(h.classification_cost(scores, h.data_layer("y", 3)))

    config, results = parse_config(network), []
    convert = DataProviderConverter([dense_vector(6), integer_value(3)])
    batches = np.random.default_rng(0).normal(size=(12, 4, 6))
    for local, rows in ((1, slice(None)), (0, slice(rank, None, 2))):
        api.initPaddle(f"--local={local}", "--dot_period=0")
        trainer = api.Trainer.create(config, machine := machine_of(config))
        for batch in batches:
            samples = [(row, int(row[:3].argmax())) for row in batch[rows]]
            trainer.trainOneDataBatch(len(samples), convert(samples))
        results.append(values_of(machine))
    assert_same(*results, 1e-5)
    assert_same(*ranks.join_ranks().gather(results[1]))


def agree(rank):
    mine = [shares[rank] for shares in SHARES if shares[rank] is not None]
    together = [first + (second or []) for first, second in SHARES]
    updaters = api.ParameterUpdater
    for config in configs():
        opt = config.opt_config
        expected = with_updater(updaters.createLocalUpdater(opt), machine_of(config), together)
        for updater in (
            updaters.createRemoteUpdater(opt, 2, True),
            updaters.createNewRemoteUpdater(opt, "", False),
        ):
            assert_same(with_updater(updater, machine_of(config, seed=rank), mine), expected, 1e-5)
        api.initPaddle("--local=0", "--log_period=2")
        assert_same(with_trainer(config, machine_of(config, seed=rank), mine), expected, 1e-5)
    evaluators_agree(mine, together)
    evaluators_agree([] if rank else together, together)
    dense_batches_agree(rank)
    print("agreed")


def agree_by_messages(rank):
    """With a bucket for each parameter, as a large network on several machines has."""
    ranks.SharedMemory.MOST_RANKS = 0
    exchange._SMALLEST_BUCKET = exchange._LARGEST_BUCKET = 1
    agree(rank)

    events = []
    start, backward = ranks.MpiRanks.start_adding_up, FullyConnected.backward
    ranks.MpiRanks.start_adding_up = lambda *args: events.append("send") or start(*args)
    FullyConnected.backward = lambda *args: events.append("backward") or backward(*args)
    api.Trainer.create(classifier()).trainOneDataBatch(2, batch_of([1, 2]))
    assert events == ["backward", "send", "send", "backward", "send"], events


def _fail(rank, failure):
    config = classifier()
    updater = api.ParameterUpdater.createRemoteUpdater(config.opt_config, 1, False)
    updater.init(machine_of(config))
    for batch in range(3):
        updater.startBatch(1)
        updater.finishBatch(failure() if (rank, batch) == (1, 1) else 0)
    print("went on")
    time.sleep(100)


def raises(rank):
    _fail(rank, lambda: 1 / 0)


def exits(rank):
    _fail(rank, sys.exit)


def nan(rank):
    _fail(rank, lambda: np.nan)


if __name__ == "__main__":
    from mpi4py import MPI

    api.initPaddle(*sys.argv[2:])
    globals()[sys.argv[1]](MPI.COMM_WORLD.Get_rank())
