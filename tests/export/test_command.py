"""`paddle-compat export`, on a pass folder and its config."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("onnx")

from paddle_compat import cli
from paddle_compat.export import activations
from paddle_compat.export.checking import difference
from paddle_compat.legacy import launch
from paddle_compat.nn import parameter_file

onnxruntime = pytest.importorskip("onnxruntime")
load_file = pytest.importorskip("safetensors.numpy").load_file

CONFIG = """
Inputs('x', 'label')
DataLayer('x', 3)
DataLayer('label', 2)
Layer('h', 'fc', size=get_config_arg('size', int, 2), active_type='tanh',
      inputs=Input('x', 'file'), bias=Bias('h'))
Layer('flipped', 'trans', inputs='h')
Layer('cost', 'square_error', inputs=['h', 'label'])
Outputs('cost')
"""
WEIGHTS = {"file": np.arange(6, dtype="f4").reshape(3, 2) / 9, "h": np.array([[1, -1]], "f4")}


@pytest.fixture
def export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "start", lambda *_: None)
    Path("config.py").write_text(CONFIG)
    Path("pass-00000").mkdir()
    for name, values in WEIGHTS.items():
        parameter_file.write(f"pass-00000/{name}", values)

    def run(output, *words, config=("--config", "config.py")):
        status = cli.main(["export", "pass-00000", *config, "--output", output, *words])
        return status, *capsys.readouterr()

    return run


def test_it_writes_the_prediction_and_says_how_closely_it_agrees(export):
    status, out, err = export("m.onnx")
    assert status == 0, err
    assert "input   x  float32 [batch, 3]" in out
    assert float(out.split()[-1]) < 1e-6
    x = np.array([[1, -2, 0.5]], "f4")
    [found] = onnxruntime.InferenceSession("m.onnx").run(["h"], {"x": x})
    np.testing.assert_allclose(found, np.tanh(x @ WEIGHTS["file"] + WEIGHTS["h"]), atol=1e-6)


def test_it_takes_input_types(export):
    status, out, err = export("m.onnx", "--input_types", "x=sparse_binary_vector_sequence(3)")
    assert status == 0, err
    assert "x.values  float32 [batch, x.time, x.entries]" in out


def test_a_file_that_disagrees_fails_and_is_not_kept(export, monkeypatch):
    monkeypatch.setitem(activations._ELEMENTWISE, "tanh", lambda g, x: g.Softsign(x))
    status, _, err = export("m.onnx")
    assert (status, Path("m.onnx").exists()) == (1, False)
    assert "disagrees with our prediction of 'h': the largest difference is 0." in err


@pytest.mark.parametrize(
    ("ours", "theirs", "agrees"),
    [
        ([1.0, np.nan, np.inf], [1.0, np.nan, np.inf], True),
        ([1.0, 2.0], [1.0, np.nan], False),
        ([1e-3, 0.0], [1e-3, 1e-5], False),
        ([1.0, 1.0], [1.0], False),
        ([5000, 1], [5001, 1], False),
    ],
)
def test_what_counts_as_agreement(ours, theirs, agrees):
    assert difference(np.array(ours), np.array(theirs))[1] == agrees


@pytest.mark.parametrize(("name", "load"), [("w.npz", np.load), ("w.safetensors", load_file)])
def test_the_weights_alone_keep_their_names_and_shapes(export, name, load):
    assert export(name)[0] == 0
    np.testing.assert_equal(dict(load(name)), WEIGHTS)
    assert "flat" in export(name, config=())[1]
    np.testing.assert_equal(dict(load(name)), {key: w.ravel() for key, w in WEIGHTS.items()})


@pytest.mark.parametrize(
    ("output", "words", "message"),
    [
        ("m.onnx", ["--layers", "flipped"], "the layer 'flipped' (trans) cannot be exported"),
        ("m.onnx", ["--config_args", "size=5"], "'file' has 6 values"),
        ("w.npz", ["--config_args", "size=5"], "the config needs 15"),
        ("nowhere/m.onnx", [], "its directory was not found"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_no_file(export, output, words, message):
    status, _, err = export(output, *words)
    assert (status, Path(output).exists()) == (1, False)
    assert message in err


def test_a_missing_extra_gets_its_command(export, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "pip install 'paddle-compat[onnx]'" in export("m.onnx")[2]
