"""Runs one evaluator on given batches."""

from paddle_compat.config import helpers as h
from support.networks import batch_of, machine_of


def evaluate(declare, sizes, *batches):
    """The evaluator that `declare(*data layers)` makes, after it has seen the batches."""

    def build():
        layers = [h.data_layer(f"x{index}", size) for index, size in enumerate(sizes)]
        h.inputs(layers)
        declare(*layers)
        return layers[0]

    machine = machine_of(build)
    evaluator = machine.makeEvaluator()
    evaluator.start()
    for slots in batches:
        machine.forwardTest(batch_of(*slots))
        machine.eval(evaluator)
    evaluator.finish()
    return evaluator


def values(evaluator):
    return {name.split(".")[-1]: evaluator.getValue(name) for name in evaluator.getNames()}
