"""Weight matrices that are stored as `csr` or `csc`, against NumPy on the dense matrix."""

import copy
import struct
from pathlib import Path

import numpy as np
import pytest

from paddle_compat import dense_vector, export_onnx, load_model
from paddle_compat.api.machine import GradientMachine
from paddle_compat.config import parse_config
from paddle_compat.constants import PARAMETER_GRADIENT, PARAMETER_VALUE, PASS_TRAIN
from paddle_compat.legacy.utils import merge_model
from support.networks import batch_of, buffers, output_of
from support.trainer_project import run_apart

NETWORK = """\
Settings(algorithm="sgd", batch_size=4, learning_rate=0.1)
Inputs("x")
Layer("x", "data", size=2)
Layer("y", "fc", Input("x", parameter_name="w", {}), size=3, bias=False)
Layer("cost", "sum_cost", inputs="y")
Outputs("cost", "y")
"""
DENSE = np.float32([[0, 1, 2], [3, 0, 0]])
STORED = {
    "csr": ([1, 2, 3], [0, 2, 3], [1, 2, 0]),
    "csc": ([3, 1, 2], [1, 0, 0], [0, 1, 2, 3]),
}
ROWS = np.float32([[1, 10], [2, 30]])


def file_of(values, *numbers):
    tail = b"".join(np.int32(each).tobytes() for each in numbers)
    return struct.pack("<iIQ", 0, 4, len(values)) + np.float32(values).tobytes() + tail


@pytest.fixture
def machine_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").mkdir()

    def make(options, content, first_line=""):
        Path("config.py").write_text(first_line + NETWORK.format(options))
        Path("model/w").write_bytes(content)
        machine = GradientMachine.createFromConfigProto(parse_config("config.py").model_config)
        machine.loadParameters("model")
        return machine

    return make


def step(machine):
    outputs = batch_of()
    machine.forwardBackward(batch_of(ROWS), outputs, PASS_TRAIN)
    return outputs.getSlotValue(1).copyToNumpyMat()


@pytest.mark.parametrize("form", STORED)
def test_a_legacy_file_runs_learns_and_is_saved_as_it_was(machine_for, form, device):
    machine = machine_for(f"format='{form}', nnz=3", file_of(*STORED[form]))
    for _ in range(4):  # The later ones are replayed.
        assert step(machine) == pytest.approx(ROWS @ DENSE)
    by_value = {1: 3, 2: 3, 3: 40}
    expected = [4 * by_value[value] for value in STORED[form][0]]
    assert buffers(machine, PARAMETER_GRADIENT)[0].tolist() == expected
    copy.deepcopy(machine.getParameter(0)).save("again")
    assert Path("again").read_bytes() == Path("model/w").read_bytes()

    Path("again").write_bytes(file_of([5, 6, 7], [0, 0, 3], [0, 1, 2]))
    if form == "csr":
        machine.getParameter(0).load("again")
        assert step(machine) == pytest.approx(ROWS @ [[0, 0, 0], [5, 6, 7]])


@pytest.mark.parametrize("form", STORED)
def test_the_model_is_loaded_merged_and_exported(machine_for, form):
    runtime = pytest.importorskip("onnxruntime")
    machine = machine_for(f"format='{form}', nnz=3", file_of(*STORED[form]))
    merge_model.main(["--model_dir=model", "--config_file=config.py", "--model_file=merged"])
    message = parse_config("config.py").SerializeToString()
    Path("old").write_bytes(struct.pack("<q", len(message)) + message + file_of(*STORED[form]))
    for model in (load_model("model", "config.py"), load_model("merged"), load_model("old")):
        assert model.parameters["w"].tolist() == DENSE.tolist()
        assert model.predict(ROWS)["y"] == pytest.approx(ROWS @ DENSE)
    export_onnx(machine, [dense_vector(2)], "model.onnx")
    [found] = runtime.InferenceSession("model.onnx").run(None, {"x": ROWS})
    assert found == pytest.approx(ROWS @ DENSE)


def test_the_zeros_of_a_compacted_matrix_do_not_learn(machine_for):
    compact = "default_compact_func(lambda name: (True, 'csr', True))\n"
    machine = machine_for("", file_of(DENSE.ravel()), compact)
    assert step(machine) == pytest.approx(ROWS @ DENSE)
    assert buffers(machine, PARAMETER_GRADIENT)[0].tolist() == [0, 3, 3, 40, 0, 0]


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ([0, 2, 3, 1, 2], "pattern of parameter file model/w is truncated"),
        ([0, 2, 3, 1, 2, 0, 0], "goes on after"),
        ([0, 4, 3, 1, 2, 0], "do not rise"),
        ([0, 2, 3, 1, 3, 0], "outside 0 to 2"),
        ([0, 2, 3, 1, 1, 0], "an index twice"),
    ],
)
def test_a_damaged_pattern_is_refused(machine_for, numbers, message):
    with pytest.raises(ValueError, match=message):
        machine_for("format='csr', nnz=3", file_of([1, 2, 3], numbers))


def test_options_that_cannot_hold(machine_for):
    with pytest.raises(ValueError, match="must fit a matrix"):
        machine_for("format='csr', nnz=7", b"")
    with pytest.raises(ValueError, match="needs nnz"):
        machine_for("format='csr'", b"")
    with pytest.warns(UserWarning, match="only fc layers"):
        machine = machine_for("nnz=3", file_of(DENSE.ravel()))
    assert len(machine.getParameter(0).getBuf(PARAMETER_VALUE)) == 6
    assert output_of(machine, batch_of(ROWS)).sum() == (ROWS @ DENSE).sum()


@pytest.mark.subprocess
def test_ranks_train_on_the_pattern_of_the_first_model(machine_for, mpiexec):
    machine_for("format='csr', nnz=3", file_of(*STORED["csr"]))
    Path("rows.txt").write_text("0 1 10\n" * 4)
    Path("rows.list").write_text("rows.txt\n")
    network = NETWORK.format("format='csr', nnz=3").replace('Inputs("x")', 'Inputs("x", "label")')
    source = 'TrainData(SimpleData("rows.list", feat_dim=2))\nLayer("label", "data", size=1)\n'
    Path("config.py").write_text(source + network.replace('"cost", "y")', '"cost")'))
    words = ("--num_passes=1", "--init_model_path=model", "--save_dir=out")
    done = run_apart(*words, launcher=mpiexec)
    assert done.returncode == 0, done.stderr
    expected = DENSE - 0.1 * 4 * np.float32([[0, 1, 1], [10, 0, 0]])
    assert load_model("out/pass-00000").parameters["w"] == pytest.approx(expected)
