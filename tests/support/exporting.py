"""Compares an exported network, in ONNX Runtime, with the machine that it came from."""

import numpy as np
import pytest

from paddle_compat import DataProviderConverter, export_onnx
from paddle_compat.api.machine import GradientMachine
from paddle_compat.export.checking import onnx_inputs, run_onnx
from paddle_compat.models.pruning import pruned
from paddle_compat.swig_paddle import CREATE_MODE_TESTING, PARAMETER_VALUE

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")


def machine_with(model, values=None):
    """Without `values`, the parameters are random, and the variances among them positive."""
    machine = GradientMachine.createFromConfigProto(model, CREATE_MODE_TESTING, [PARAMETER_VALUE])
    rng = np.random.default_rng(1)
    for each in machine.getParameters():
        name = each.getName()
        drawn = rng.uniform(
            0.1 if name.endswith(".w2") else -1, 1, len(each.getBuf(PARAMETER_VALUE))
        )
        chosen = drawn if values is None else values[name]
        each.getBuf(PARAMETER_VALUE).copyFromNumpyArray(np.array(chosen, np.float32))
    return machine


def assert_export_agrees(machine, types, batches, path, outputs=None):
    """`types` is a dict in the order of a sample's fields."""
    export_onnx(machine, types, path, outputs)
    onnx.checker.check_model(str(path), full_check=True)
    part = pruned(machine._network.config, outputs)
    values = {each.name: each.value.read().ravel() for each in machine._network.weights}
    ours = machine_with(part, values)
    needed = {name: types[name] for name in part.input_layer_names}
    for batch in batches:
        samples = [[sample[list(types).index(name)] for name in needed] for sample in batch]
        found = run_onnx(str(path), onnx_inputs(samples, needed))
        expected = ours.forwardTest(DataProviderConverter(list(needed.values()))(samples))
        assert list(found) == list(part.output_layer_names)
        for name, own in zip(found, expected, strict=True):
            wanted = own["value"] if own["id"] is None else own["id"]
            assert np.isfinite(wanted).all()
            got = found[name] if own["id"] is None else found[name].ravel()
            np.testing.assert_allclose(got, wanted, rtol=2e-4, atol=2e-5, err_msg=name)
