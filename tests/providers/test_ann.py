"""Tethys's ann. A1 to A7 name faults of the original."""

import shutil
import subprocess
import sys
import warnings

import numpy as np
import pytest

from paddle_compat.errors import DeviceError
from paddle_compat.providers.ann import _opencl, ann, to_arguments
from support.back_ends import require_device

X = np.array([[1, 2], [0, -1], [0.5, 0.5]])
WEIGHTS = np.array([np.arange(1, 10) / 10, [1, -1, 0.5, 0, 0, 0.5, -2, 1, -0.25]])
EXAMPLE_A = {
    "lin": [[3.02, 1.2, 2.11], [-4.75, 1.25, -1.75]],
    "log": [[2.103582, 1.724751, 1.936491], [-1.634053, -0.382622, -1.108357]],
    "tan": [[2.220893, 1.196063, 1.896096], [-2.640172, 1.136351, -1.520298]],
}
FUNCTIONS = {"lin": lambda a: a, "log": lambda a: 1 / (1 + np.exp(-a)), "tan": np.tanh}


@pytest.fixture
def opencl():
    return require_device("opencl")


def example(activation="tan", **options):
    model = ann(X, nodes=2, activationFunction=activation, **options)
    model.setWeights(WEIGHTS)
    return model


def assert_close(actual, columns):
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual, np.transpose(columns), atol=1e-5, rtol=0)


@pytest.mark.parametrize("activation", EXAMPLE_A)
def test_a1_example_a(device, activation):
    assert_close(example(activation).compute(), EXAMPLE_A[activation])


def test_the_threshold(device):
    model = example(lowerThreshold=0)
    assert_close(model.compute(), [EXAMPLE_A["tan"][0], [0, 1.136351, 0]])
    assert np.isnan(model.compute(np.full((70, 2), np.nan))).all()
    for disabled in (-999, None):
        assert example("lin", lowerThreshold=disabled).compute([[1000, 0]])[0, 1] == -2999.75


@pytest.mark.parametrize("activation", ["tan", "log"])
def test_a_population_against_numpy(device, activation):
    rng = np.random.default_rng(0)
    cases = rng.standard_normal((131, 2)) * np.geomspace(1e-3, 30, 131)[:, None]
    model = ann(cases, 2, activationFunction=activation)
    model.setWeights(rng.standard_normal((19, 9)))
    wHL, bHL, wOL, bOL = model.weights
    hidden = FUNCTIONS[activation](cases @ wHL + bHL[:, None])
    assert_close(model.compute(), np.einsum("pnh,hp->pn", hidden, wOL) + bOL)


def test_a6_weights_are_copied_and_laid_out():
    model, given = ann(np.zeros((1, 3)), nodes=2, rng=0), np.arange(11.0)
    assert model.weightsOpenCL.tolist() == ann(np.zeros((1, 3)), 2, rng=0).weightsOpenCL.tolist()
    model.setWeights(given)
    given[:] = 0
    assert [part.tolist() for part in model.weights] == [
        [[[0, 1], [2, 3], [4, 5]]],
        [[6, 7]],
        [[8], [9]],
        [[10]],
    ]
    assert (model.getWeightLen(), model.compute().shape) == (11, (1, 1))
    assert example().getWeightsToRegularize().tolist() == [1, 1, 1, 1, 0, 0, 1, 1, 0]


def test_a2_models_share_no_settings(opencl):
    first = example("tan", openCL=True)
    second, third = example("lin", openCL=True, workGroup=(64, 4)), example()
    assert_close(first.compute(), EXAMPLE_A["tan"])
    assert_close(second.compute(), EXAMPLE_A["lin"])
    assert (first.openCL.active, first.openCL.workGroup, third.openCL.active) == (
        True,
        (16, 16),
        False,
    )
    assert first.openCL.ctx.devices == first.openCL.devList
    assert first.openCL.prg is not second.openCL.prg


def test_a3_sizes_and_names_are_checked(device):
    model = example()
    for cases in (np.zeros((2, 3)), np.zeros(2), np.zeros((0, 3)), [["a", "b"]]):
        with pytest.raises(ValueError, match="X"):
            model.compute(cases)
    for weights in (np.zeros(8), np.zeros((2, 10)), np.zeros((1, 1, 9))):
        with pytest.raises(ValueError, match="weights"):
            model.setWeights(weights)
    bad = {"activationFunction": "relu", "deviceType": "TPU", "workGroup": (0, 1), "nodes": 0}
    for name, value in bad.items():
        with pytest.raises(ValueError, match=name):
            ann(X, **{name: value})


@pytest.mark.parametrize("group", [(1, 1), (5, 3), (10**6, 10**6)])
def test_a4_results_do_not_depend_on_the_group(opencl, group):
    assert_close(example(openCL=True, workGroup=group).compute(), EXAMPLE_A["tan"])


@pytest.mark.parametrize(("room", "networks", "cache"), [(80, 2, 72), (35, 16, 4)])
def test_a4_little_local_memory(opencl, monkeypatch, room, networks, cache):
    monkeypatch.setattr(_opencl, "_local_memory", lambda _: room)
    model = example("lin", openCL=True)
    model.setWeights(np.tile(WEIGHTS.astype(np.float16)[1], (5, 1)))
    assert model.openCL._plan(model._device, model._network())[2:] == (networks, cache)
    assert_close(model.compute(), [EXAMPLE_A["lin"][1]] * 5)


def test_a5_no_rows_is_not_no_argument(device):
    model = example()
    assert model.compute(np.zeros((0, 2))).shape == (0, 2)
    assert_close(model.compute([]), EXAMPLE_A["tan"])
    assert_close(model.compute(None), EXAMPLE_A["tan"])


def test_a7_nothing_deprecated_is_used():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = example()
        assert model.getWeightsToRegularize().dtype == bool
        assert model.weights._fields == ("wHL", "bHL", "wOL", "bOL")


@pytest.mark.subprocess
@pytest.mark.skipif(not shutil.which("oclgrind"), reason="needs Oclgrind")
def test_the_padded_launch_has_no_race_and_stays_in_bounds(opencl, tmp_path):
    program = (
        "import numpy; from paddle_compat.providers.ann import ann\n"
        "model = ann(numpy.ones((5, 2)), 2, True, (4, 2), activationFunction='lin', verbose=1)\n"
        "model.setWeights(numpy.ones((3, 9))); print(model.compute().sum())"
    )
    log = tmp_path / "log"
    command = ["oclgrind", "--data-races", "--log", log, sys.executable, "-c", program]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert (lines[0], lines[-1], log.read_text()) == ("Platform: Oclgrind", "105.0", "")


def test_choosing_an_opencl_device(opencl, capsys):
    model = example(openCL=True, verbose=1)
    assert model.openCL.devList[0].name in capsys.readouterr().out
    with pytest.raises(IndexError, match="platform 99"):
        example(openCL=True, platform=99)
    with pytest.raises(ValueError, match="conflicts"):
        example(openCL=True, device="cpu")


def test_opencl_is_never_quietly_replaced(no_gpu):
    with pytest.raises(DeviceError):
        example(openCL=True)


def test_to_arguments(device):
    (outputs,) = to_arguments(example().compute())
    assert_close(outputs.copyToNumpyMat(), EXAMPLE_A["tan"])
    assert outputs.isGpu() == device.is_gpu
