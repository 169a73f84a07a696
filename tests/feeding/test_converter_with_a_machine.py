"""Converted batches through a network, with several trainers."""

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import swig_paddle as api
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from support.feeding import run_program

SAMPLES = [([row, 1, -row],) for row in range(7)]


def predictor():
    def network():
        h.settings(batch_size=7)
        h.outputs(h.fc_layer(h.data_layer("x", 3), 2, act=h.LinearActivation(), bias_attr=False))

    machine = api.GradientMachine.createFromConfigProto(parse_config(network).model_config)
    machine.getParameter(0).getBuf(api.PARAMETER_VALUE).copyFromNumpyArray(np.arange(6, dtype="f4"))
    convert = pc.DataProviderConverter([pc.dense_vector(3)])
    return lambda: machine.forwardTest(convert(SAMPLES))[0]["value"]


@pytest.mark.parametrize("trainers", [1, 4])
def test_r30_r36_seven_rows_give_seven_outputs_in_order(device, trainers):
    pc.initPaddle(f"--trainer_count={trainers}", f"--use_gpu={int(device.is_gpu)}")
    assert predictor()().tolist() == [[2 - 4 * row, 3 - 4 * row] for row in range(7)]


@pytest.mark.unsanitized
@pytest.mark.subprocess
def test_r28_memory_stays_flat(device, pytestconfig, monkeypatch):
    """In a process of its own, since what earlier tests left behind may grow meanwhile."""
    monkeypatch.chdir(pytestconfig.rootpath)
    program = f"""
        sys.path.append("tests")
        from benchmarks import soak
        from {__name__} import predictor
        from paddle_compat.devices import get_device

        initPaddle("--trainer_count=2", "--use_gpu={int(device.is_gpu)}")
        predict = predictor()

        def run(count):
            for _ in range(count):
                predict()
            return soak.resources(get_device({device.kind!r}))

        print(soak.growth(run(200), run(5000)))
    """
    assert run_program(program) == "[]\n"
