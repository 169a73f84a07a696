"""Small networks and batches for the tests of training."""

import numpy as np

from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config

ROWS, WIDTH, CLASSES = 12, 5, 3


def classifier(attr=None, dropout=0.0, **settings):
    """ROWS one-hot inputs, a hidden layer and a softmax. `attr` is for the first weights."""

    def network():
        h.settings(**{"batch_size": 4, "learning_rate": 0.05, **settings})
        table = h.ParamAttr(name="table", initial_std=0.5, **(attr or {}))
        hidden = h.data_layer("id", ROWS)
        extra = h.ExtraAttr(drop_rate=dropout or None)
        hidden = h.fc_layer(hidden, WIDTH, param_attr=table, bias_attr=False, layer_attr=extra)
        scores = h.fc_layer(hidden, CLASSES, act=h.SoftmaxActivation())
        h.outputs(h.classification_cost(scores, h.data_layer("label", CLASSES)))

    return parse_config(network)


def batch_of(ids):
    """Each id's label is the id modulo CLASSES."""
    ids = np.asarray(ids, np.int32)
    args = api.Arguments.createArguments(2)
    one_hot = api.Matrix.createSparse(len(ids), ROWS, len(ids), True, False, api.isUsingGpu())
    one_hot.sparseCopyFrom(np.arange(len(ids) + 1), ids)
    args.setSlotValue(0, one_hot)
    args.setSlotIds(1, api.IVector.create(ids % CLASSES))
    return args


def machine_of(config, seed=0):
    machine = api.GradientMachine.createFromConfigProto(config.model_config)
    random = np.random.default_rng(seed)
    for parameter in machine.getParameters():
        values = random.normal(0, 0.5, len(parameter)).astype(np.float32)
        parameter.getBuf(api.PARAMETER_VALUE).copyFromNumpyArray(values)
    return machine


def values_of(machine, kind=api.PARAMETER_VALUE):
    return {p.getName(): p.getBuf(kind).copyToNumpyArray() for p in machine.getParameters()}


def assert_same(first, second, tolerance=0.0):
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], tolerance, tolerance, err_msg=name)
