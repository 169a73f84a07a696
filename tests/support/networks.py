"""Small networks to test layers with."""

import numpy as np

from paddle_compat._native import Arguments, IVector, Matrix
from paddle_compat.api.machine import GradientMachine
from paddle_compat.config import helpers, parse_config
from paddle_compat.constants import PARAMETER_GRADIENT, PARAMETER_VALUE, PASS_TRAIN
from paddle_compat.nn.gradient_check import check_gradients

GRADIENT_TOLERANCE = 0.01


def model_of(build):
    """The model message whose outputs `build()` returns."""

    def config():
        helpers.settings(batch_size=4, learning_rate=0.1)
        helpers.outputs(build())

    return parse_config(config).model_config


def machine_of(build, seed=0, spread=0.5):
    """A machine on the default device, with uniform random parameters."""
    machine = GradientMachine.createFromConfigProto(model_of(build))
    random = np.random.default_rng(seed)
    for parameter in machine.getNonStaticParameters():
        values = random.uniform(-spread, spread, len(parameter)).astype("f4")
        parameter.getBuf(PARAMETER_VALUE).copyFromNumpyArray(values)
    return machine


def buffers(machine, kind=PARAMETER_VALUE):
    """Each parameter's buffer, flat, in the machine's order."""
    return [each.getBuf(kind).copyToNumpyArray() for each in machine.getParameters()]


def batch_of(*slots):
    """Arguments from arrays (integers are ids), matrices, or tuples of one and its starts."""
    args = Arguments.createArguments(len(slots))
    for index, slot in enumerate(slots):
        data, *starts = slot if isinstance(slot, tuple) else (slot,)
        if isinstance(data, Matrix):
            args.setSlotValue(index, data)
        elif np.asarray(data).dtype.kind == "i":
            args.setSlotIds(index, IVector.create(data))
        else:
            args.setSlotValue(index, Matrix.createDenseFromNumpy(np.asarray(data, "f4")))
        setters = (args.setSlotSequenceStartPositions, args.setSlotSubSequenceStartPositions)
        for setter, positions in zip(setters, starts, strict=False):
            setter(index, IVector.create(positions, False))
    return args


def sparse_matrix(dense, binary=False):
    rows, columns = np.nonzero(dense)
    matrix = Matrix.createSparse(*dense.shape, len(rows), binary)
    starts = np.searchsorted(rows, np.arange(len(dense) + 1))
    matrix.sparseCopyFrom(starts, columns, [] if binary else dense[rows, columns])
    return matrix


def output_of(machine, args):
    return machine.forwardTest(args)[0]["value"]


def gradients_of(machine, args):
    machine.forwardBackward(args, Arguments.createArguments(0), PASS_TRAIN)
    return buffers(machine, PARAMETER_GRADIENT)


def cost_and_input_gradients(machine, args, *indices):
    """The first output of a training pass, and then the gradient of each of these slots."""
    for index in indices:
        args.setSlotGrad(index, Matrix.createZero(*args.getSlotValue(index).shape))
    out = Arguments.createArguments(0)
    machine.forwardBackward(args, out, PASS_TRAIN)
    gradients = (args.getSlotGrad(index).copyToNumpyMat() for index in indices)
    return out.getSlotValue(0).copyToNumpyMat(), *gradients


def starts_of(lengths):
    return np.cumsum([0, *lengths])


def learned(layer):
    """`layer` times a learned matrix, so that the gradient of a layer's input gets checked too."""
    return helpers.mixed_layer(input=helpers.full_matrix_projection(layer, size=layer.size))


def scalar_cost(layer):
    """A cost that depends on every value of `layer` in its own way."""
    return helpers.sum_cost(helpers.fc_layer(layer, size=2, act=helpers.TanhActivation()))


def assert_gradients(machine, args):
    checks = check_gradients(machine._network, args)
    assert [each for each in checks if not each.error < GRADIENT_TOLERANCE] == []
    assert any(abs(each.numeric) > 10 * each.noise for each in checks)
