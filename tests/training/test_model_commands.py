"""`predict`, `inspect` and `paddle merge_model`, on saved models."""

import csv
import gzip
import io
import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from paddle_compat import UnsupportError, cli, load_model
from paddle_compat.commands import predict
from paddle_compat.config import helpers as h
from paddle_compat.config import messages, parse_config
from paddle_compat.legacy.utils.merge_model import merge_v2_model
from paddle_compat.models.merged import write_merged
from paddle_compat.nn import parameter_file
from support.trainer_project import saved_values
from support.v2_models import SAMPLES, classifier, new_network, probabilities  # noqa: F401

POINTS = np.random.default_rng(0).integers(0, 9, (40, 3)) + np.float32([0, 0.25, 0.5])
BEST = POINTS.argmax(axis=1)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("paddle_compat.legacy.launch.start", lambda folders, translate: None)


def save(network, path="model"):
    """With weights that pass their input on."""
    config = parse_config(network)
    values = {p.name: np.eye(*p.dims).ravel() for p in config.model_config.parameters}
    write_merged(path, config, values)


def largest_of_three(name="scores"):
    plain = h.fc_layer(h.data_layer("x", 3), 3, h.LinearActivation(), "plain", bias_attr=False)
    scores = h.fc_layer(plain, 3, h.SoftmaxActivation(), name, bias_attr=False)
    h.maxid_layer(scores, name="best")
    h.outputs(h.classification_cost(scores, h.data_layer("label", 3)))


def write_table(labels, values=POINTS):
    with open("data.csv", "w", newline="") as file:
        rows = ([label, *row] for label, row in zip(labels, values.tolist(), strict=True))
        csv.writer(file).writerows([["label", *"abcd"[: values.shape[1]]], *rows])


def table_of(*words):
    assert predict.main(["model", "data.csv", "--output", "out.csv", *words]) == 0
    with open("out.csv", newline="") as file:
        return list(csv.reader(file))


def softmax(values):
    return np.exp(values) / np.exp(values).sum(axis=1, keepdims=True)


def test_a_table_gets_classes_scores_and_the_accuracy(capsys):
    save(largest_of_three)
    write_table(np.where(np.arange(40) < 10, (BEST + 1) % 3, BEST))
    header, *rows = table_of()
    assert header == ["class", "scores.0", "scores.1", "scores.2"]
    assert np.float32(rows)[:, 0].tolist() == BEST.tolist()
    np.testing.assert_allclose(np.float32(rows)[:, 1:], softmax(POINTS), 1e-5)
    assert capsys.readouterr().out.splitlines()[-1] == "accuracy 0.750"


def test_an_array_is_scaled_and_written_block_by_block(capsys, device):
    save(largest_of_three)
    np.save("data.npy", many := np.tile(POINTS, (1200, 1)))
    words = ["--scale", "1/4", "--offset", "-1", "--layers", "plain", "--device", device.name]
    predict.main(["model", "data.npy", "--output", "out.npy", *words])
    np.testing.assert_array_equal(np.load("out.npy"), many / 4 - 1)
    assert "accuracy" not in capsys.readouterr().out


def test_class_names_stay_text(capsys):
    names = ["=1+1", 'say "a", b', "@x"]
    save(lambda: largest_of_three("-scores"))
    write_table([names[each] for each in BEST])
    header, *rows = table_of("--label", "label", "--label-names", *names)
    assert header[1] == "'-scores.0"
    assert [row[0] for row in rows] == [["'=1+1", names[1], "'@x"][each] for each in BEST]
    assert "accuracy 1.000" in capsys.readouterr().out


def test_data_without_labels_can_have_its_classes_named():
    save(largest_of_three)
    np.save("data.npy", POINTS)
    predict.main(["model", "data.npy", "--output", "out.csv", "--label-names", "a", "b", "c"])
    assert [line[0] for line in Path("out.csv").read_text().splitlines()[1:]] == [
        "abc"[i] for i in BEST
    ]


def test_several_layers_stand_side_by_side(capsys):
    save(largest_of_three)
    write_table(BEST)
    header, *rows = table_of("--layers", "plain,best")
    assert header == ["best.class", "plain.0", "plain.1", "plain.2"]
    assert np.float32(rows).tolist() == np.column_stack([BEST, POINTS]).tolist()
    assert "accuracy 1.000" in capsys.readouterr().out


def test_a_regression_gets_its_error(capsys):
    def first_value():
        guess = h.fc_layer(h.data_layer("x", 3), 1, h.LinearActivation(), bias_attr=False)
        h.outputs(h.square_error_cost(guess, h.data_layer("y", 1)))

    save(first_value)
    write_table(POINTS[:, 0] + 0.5)
    assert np.float32(table_of("--regression")[1:]).tolist() == POINTS[:, :1].tolist()
    assert "mean squared error 0.25\n" in capsys.readouterr().out


@pytest.mark.parametrize("are_ids", [True, False])
def test_a_row_can_be_a_sequence(are_ids):
    def network():
        steps = h.embedding_layer(h.data_layer("x", 4), 2) if are_ids else h.data_layer("x", 2)
        h.outputs(h.last_seq(steps))

    save(network)
    np.save("data.npy", [[3, 2, 0, 1], [1, 1, 1, 0]])
    predict.main(["model", "data.npy", "--output", "out.npy"])
    assert np.load("out.npy").tolist() == [[0, 1], [1, 0]]


def test_a_tagger_is_scored_step_by_step(capsys):
    save(lambda: h.outputs(h.crf_decoding_layer(h.data_layer("x", 3), 3)))
    tags = np.where(np.arange(40) < 4, (BEST + 1) % 3, BEST)
    np.savez("data.npz", x=100 * POINTS.reshape(10, 12), y=tags.reshape(10, 4))
    predict.main(["model", "data.npz", "--output", "out.npy"])
    assert capsys.readouterr().out.splitlines()[-1] == "accuracy 0.900"


def test_the_ids_of_a_search_are_no_classes():
    def search():
        inputs = [h.StaticInput(h.data_layer("x", 3)), h.GeneratedInput(3, "table", 3)]
        step = lambda x, word: h.addto_layer([x, word], h.SoftmaxActivation())  # noqa: E731
        h.outputs(h.beam_search(step, inputs, bos_id=0, eos_id=1, beam_size=2, max_length=1))

    save(search)
    write_table([0], np.array([[0, 3, 9]]))
    _, *rows = table_of("--label", "label")
    assert [int(row[0]) for row in rows] == [1, 2, -1, 1, 1, -1]


def test_labels_that_do_not_fit_the_model_get_a_warning(capsys):
    save(largest_of_three)
    write_table(BEST + 1)
    table_of()
    assert "the label 3, but the model's classes are 0 to 2" in capsys.readouterr().err
    write_table(["ant", "fly"] * 20)
    table_of("--label", "label", "--label-names", "ant", "fly")
    assert "names 2 classes, but the model has 3" in capsys.readouterr().err


def test_a_failed_prediction_replaces_no_file(capsys):
    save(largest_of_three)
    write_table(BEST, POINTS[:, :2])
    Path("out.csv").write_text("earlier")
    with pytest.raises(ValueError, match=r"has 2 values.*dense_vector\(3\).*--label none"):
        table_of()
    for output in ("data.csv", "out.txt"):
        with pytest.raises(SystemExit):
            predict.main(["model", "data.csv", "--output", output])
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(os.listdir()) == ["data.csv", "model", "out.csv"]


def inspect(capsys, *words, status=0):
    assert cli.main(["inspect", *words]) == status
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_inspect_gives_a_folders_values_and_layers_and_runs_no_config(train, capsys):
    train("--num_passes=1", "--save_dir=out")
    folder = "out/pass-00000"
    parameter_file.write(f"{folder}/table", np.float32([np.nan, np.inf, np.nan, *[-1, 2, 2] * 19]))
    Path(folder, "config.py").write_text("open('ran', 'w')")
    lines = inspect(capsys, folder)
    assert "table 12 x 5 -1 2 1 1.414 2 NaN, 1 infinite" in lines
    assert "Other files: config.py, done, path.txt, training_state.zip" in lines
    assert "__fc_layer_0__ fc 5 tanh 65 id" in lines
    assert any(line.startswith(f"warning {folder}/table has changed") for line in lines)
    os.remove(f"{folder}/training_state.zip")
    assert f"Its layers are in {folder}/config.py" in inspect(capsys, folder)[-1]
    assert not Path("ran").exists()
    lines = inspect(capsys, folder, "--config=config.py", "--config_args=width=7", status=1)
    assert any("'table' has 60 values" in line and "needs 84" in line for line in lines)


def test_inspect_knows_tars_and_escapes_names(capsys):
    classifier().parameters.to_tar(stream := io.BytesIO())
    Path("model.tar.gz").write_bytes(packed := gzip.compress(stream.getvalue()))
    assert (
        inspect(capsys, "model.tar.gz")[0] == "parameter tar model.tar.gz: 2 parameters, 10 values"
    )
    Path("model.tar.gz").write_bytes(packed[:-3])
    assert not inspect(capsys, "model.tar.gz", status=1)
    save(lambda: largest_of_three("red\x1b[31m"), "a\x1b[2J")
    text = "\n".join(inspect(capsys, "a\x1b[2J"))
    assert "\x1b" not in text
    assert "red\\x1b[31m fc 3 softmax 9 plain" in text


def test_the_picture_is_of_the_network_or_else_of_the_weights(capsys, monkeypatch):
    def network():
        words = h.embedding_layer(h.data_layer("$word^$", 9), 4)
        h.outputs(h.concat_layer([h.simple_gru(words, 2), words], name="joined"))

    save(network)
    classifier().parameters.to_tar("model.tar")
    for path, words in (("model", ["$word^$", "gru_step", "joined"]), ("model.tar", ["4 x 2"])):
        inspect(capsys, path, "--picture", "picture.svg")
        assert all(word in Path("picture.svg").read_text() for word in words)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert cli.main(["inspect", "model", "--picture", "picture.png"]) == 1
    assert "pip install 'paddle-compat[demo]'" in capsys.readouterr().err


def test_merge_v2_model_writes_the_legacy_layout():
    model = classifier()
    with gzip.open("model.tar.gz", "wb") as file:
        model.parameters.to_tar(file)
    merge_v2_model(model.scores, "model.tar.gz", "merged")
    content = Path("merged").read_bytes()
    (size,) = struct.unpack_from("<q", content)
    network = messages.ModelConfig.FromString(content[8 : 8 + size])
    values = [model.parameters[each.name] for each in network.parameters]
    assert content[8 + size :] == b"".join(map(parameter_file.encode, values))
    (scores,) = load_model("merged").predict(SAMPLES).values()
    np.testing.assert_allclose(scores, probabilities(*values, SAMPLES), atol=1e-6)


@pytest.mark.subprocess
def test_a_script_can_merge_a_pass_folder(train):
    train("--num_passes=1", "--save_dir=out")
    flags = "--model_dir=out/pass-00000 --model_file merged --config_args=predict=1 --use_gpu=false"
    Path("merge.sh").write_text(f"paddle merge_model {flags}\n")
    subprocess.run([sys.executable, "-m", "paddle_compat", "run", "merge.sh"], check=True)
    found = {name: each.ravel().tolist() for name, each in load_model("merged").parameters.items()}
    assert found == {name: each.tolist() for name, each in saved_values("out/pass-00000").items()}


@pytest.mark.parametrize("content", [b"", bytes(100)], ids=["empty", "zeros"])
def test_a_parameter_that_lost_its_header_is_not_passed_over(content, capsys):
    os.mkdir("pass")
    parameter_file.write("pass/_a.wbias", np.zeros(3, "f4"))
    for name in ("_a.w0", "named"):
        Path("pass", name).write_bytes(content)
    for words in (["inspect"], ["export", "--output", "out.npz"]):
        assert cli.main([*words, "pass"]) == 1
        assert "parameter file pass/_a.w0" in "".join(capsys.readouterr())

    def network():
        h.outputs(h.fc_layer(h.data_layer("x", 3), 3, param_attr=h.ParamAttr("named")))

    with pytest.raises((ValueError, UnsupportError), match="parameter file pass/named"):
        load_model("pass", network)


def test_an_export_that_is_checked_on_nans_says_so(capsys):
    pytest.importorskip("onnxruntime")
    save(lambda: h.outputs(h.addto_layer(h.data_layer("x", 2) + -2, h.LogActivation())))
    assert cli.main(["export", "model", "--output", "out.onnx"]) == 0
    assert "16 of the 16 values" in capsys.readouterr().err
