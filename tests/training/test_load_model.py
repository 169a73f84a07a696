"""`load_model`, on every kind of model and every kind of config."""

import gzip
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import paddle_compat
from paddle_compat import load_model
from paddle_compat.config import helpers as h
from paddle_compat.config import parse_config
from paddle_compat.feeding.input_types import spelling
from paddle_compat.legacy import v2 as paddle
from paddle_compat.models import slots
from paddle_compat.models.merged import write_merged
from paddle_compat.models.pruning import pruned
from paddle_compat.training.saving.parameter_tar import write_tar
from support.trainer_project import saved_values
from support.v2_models import SAMPLES, classifier, new_network, probabilities  # noqa: F401

FOLDER = "out/pass-00000"
SCORES = "__fc_layer_1__"
ROWS = [([(i, 1.0)],) for i in range(12)]


@pytest.fixture
def expected(train):
    """Trains the project, and gives its scores for ROWS, worked out by hand."""
    train("--num_passes=1", "--save_dir=out")
    values = saved_values(FOLDER)
    hidden = 0.8 * np.tanh(values["table"].reshape(12, 5) + values["___fc_layer_0__.wbias"])
    odds = np.exp(hidden @ values[f"_{SCORES}.w0"].reshape(5, 3) + values[f"_{SCORES}.wbias"])
    return pytest.approx(odds / odds.sum(axis=1, keepdims=True), abs=1e-5)


def test_a_pass_folder_needs_no_config_and_runs_none(expected, device):
    Path(FOLDER, "config.py").unlink()
    model = load_model(FOLDER, device=device)
    assert model.machine._network.device is device
    assert [*map(spelling, model.input_types.values())] == ["sparse_float_vector(12)"]
    assert model.predict(ROWS)[SCORES] == expected
    assert model.predict((row, 2) for (row,) in ROWS)[SCORES] == expected
    assert model.predict({"id": row} for (row,) in ROWS)[SCORES] == expected
    assert model.predict(ROWS * 50)[SCORES][-12:] == expected
    assert model.predict([])[SCORES].shape == (0, 3)
    assert model.parameters["table"].shape == (12, 5)


def test_a_legacy_folder_uses_its_copy_of_the_config_or_the_one_given(expected):
    os.remove(f"{FOLDER}/training_state.zip")
    assert load_model(FOLDER).predict(np.eye(12))[SCORES] == expected
    assert load_model(FOLDER, "config.py").predict(ROWS)[SCORES] == expected  # By its provider.
    with pytest.raises(ValueError, match=r"worked out from the layers; input_types="):
        load_model(FOLDER).predict(ROWS)
    os.remove(f"{FOLDER}/path.txt")
    with pytest.raises(ValueError, match=r"holds no network.*config="):
        load_model(FOLDER)


def test_tars_and_merged_models_with_every_form_of_config(expected):
    config, values = parse_config("config.py"), saved_values(FOLDER)
    write_tar("m.tar", [(each, values[each.name]) for each in config.model_config.parameters])
    for message in (config, config.model_config):
        Path("binary").write_bytes(message.SerializeToString())
        Path("text").write_text(text_format.MessageToString(message))
        for encoding in ("utf-8-sig", "utf-16"):
            Path(encoding).write_text(Path("text").read_text(), encoding, newline="\r\n")
        for given in ("binary", Path("text"), "utf-8-sig", "utf-16", message):
            assert load_model("m.tar", given).predict(np.eye(12))[SCORES] == expected
        write_merged("merged", message, values)
        Path("merged.gz").write_bytes(gzip.compress(Path("merged").read_bytes()))
        for path in ("merged", "merged.gz"):
            assert load_model(path).predict(np.eye(12))[SCORES] == expected


def test_a_stored_topology_brings_its_input_types(tmp_path):
    model = classifier()
    model.parameters.to_tar(tmp_path / "m.tar")
    with open(tmp_path / "topology", "wb") as file:
        paddle.topology.Topology(model.cost).serialize_for_inference(file)
    (scores,) = load_model(tmp_path / "m.tar", tmp_path / "topology").predict(SAMPLES).values()
    by_hand = probabilities(model.parameters["w"], model.parameters["b"], SAMPLES)
    np.testing.assert_allclose(scores, by_hand, atol=1e-6)


def test_any_layer_can_be_the_output(expected):
    model = load_model(FOLDER, outputs=["__cost_0__", SCORES])
    found = model.predict((row, 1) for (row,) in ROWS)
    np.testing.assert_allclose(found["__cost_0__"][:, 0], -np.log(found[SCORES][:, 1]), 1e-5)
    assert [*load_model(FOLDER, outputs="__fc_layer_0__").parameters] == [
        "table",
        "___fc_layer_0__.wbias",
    ]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        (FOLDER, {"config": "config.py", "config_args": "width=7"}, r"'table' has 60 .* needs 84"),
        (FOLDER, {"outputs": ["fc_layer_1"]}, f"no layer 'fc_layer_1'.*'{SCORES}'"),
        (FOLDER, {"input_types": [paddle_compat.dense_vector(9)]}, r"size 12.*dense_vector\(9\)"),
        (FOLDER, {"input_types": {"x": paddle_compat.dense_vector(12)}}, "'id' has no input type"),
        (f"{FOLDER}/table", {}, "give its folder"),
        ("out", {}, f"such as {FOLDER}"),
        ("train.list", {}, "is no pass folder"),
    ],
)
def test_what_does_not_fit_is_named(expected, path, options, message):
    with pytest.raises(ValueError, match=message):
        load_model(path, **options)


def test_a_missing_or_cut_parameter_is_named(expected):
    shutil.copytree(FOLDER, "cut")
    os.truncate("cut/table", 100)
    with pytest.warns(match="table has changed"), pytest.raises(ValueError, match="truncated"):
        load_model("cut")
    os.remove("cut/table")
    with pytest.raises(ValueError, match="lacks the parameter 'table'"):
        load_model("cut")


def test_a_cut_or_overlong_merged_model_is_refused(expected):
    write_merged("merged", parse_config("config.py"), saved_values(FOLDER))
    whole = Path("merged").read_bytes()
    for damaged in (*(whole[:size] for size in range(0, len(whole), 37)), whole + b"\0"):
        Path("merged").write_bytes(damaged)
        with pytest.raises(ValueError, match="merged"):
            load_model("merged")


def tagger():
    label, words = h.data_layer("label", 3), h.data_layer("words", 20)
    context = h.expand_layer(h.data_layer("topic", 2), words)
    scores = h.fc_layer([h.embedding_layer(words, 4), context], 3, act=h.LinearActivation())
    h.inputs(label, words, context.parents[0])
    h.outputs(h.crf_layer(scores, label, name="tags"))


def test_a_crf_gives_its_best_path_and_the_layers_tell_the_types(tmp_path):
    config = parse_config(tagger)
    values = {each.name: np.zeros(each.size) for each in config.model_config.parameters}
    values["_tags.w0"][[1, 6 + 3 + 2, 6 + 6 + 0]] = 9  # Start at 1, then go to 2, then to 0.
    write_merged(tmp_path / "m", config, values)
    model = load_model(tmp_path / "m")
    types = {name: spelling(each) for name, each in model.input_types.items()}
    assert types == {"words": "integer_value_sequence(20)", "topic": "dense_vector(2)"}
    for sample in (([4, 5, 6], [0, 1]), ([0, 0, 0], [4, 5, 6], [0, 1])):
        assert model.predict([sample])["tags"].tolist() == [1, 2, 0]


def test_pooling_inner_sequences_implies_nested_input():
    def network():
        inner = h.pooling_layer(h.data_layer("x", 2), agg_level=h.AggregateLevel.TO_SEQUENCE)
        h.outputs(h.concat_layer([h.last_seq(inner), h.data_layer("y", 3)]))

    types = slots.implied(pruned(parse_config(network).model_config))
    assert [*map(spelling, types.values())] == ["dense_vector_sub_sequence(2)", "dense_vector(3)"]


def opened(folder, build, **options):
    config = parse_config(lambda: h.outputs(build()))
    random = np.random.default_rng(0)
    values = {each.name: random.normal(size=each.size) for each in config.model_config.parameters}
    write_merged(folder / "m", config, values)
    return load_model(folder / "m", **options)


def test_a_label_and_a_cost_in_a_step_are_left_out(tmp_path):
    def step(label, word):
        scores = h.fc_layer(h.embedding_layer(word, 2), 3, h.SoftmaxActivation())
        return h.cross_entropy(scores, label, name="step")

    def build():
        slots = [h.data_layer("label", 3), h.data_layer("words", 5)]
        return h.sum_cost(h.recurrent_group(step, slots))

    model = opened(tmp_path, build)
    assert [*model.input_types] == ["words"]
    assert model.predict(np.array([[1, 2], [3, 4]]))["step"].sum(axis=1) == pytest.approx([1] * 4)


def test_a_layer_inside_a_group_can_be_the_output(tmp_path):
    def build():
        step = lambda t: h.slope_intercept_layer(h.addto_layer([t, t], name="twice"))  # noqa: E731
        return h.recurrent_group(step, h.data_layer("x", 1), name="g")

    found = opened(tmp_path, build, outputs="twice@g").predict(np.arange(4.0).reshape(2, 2, 1))
    assert found["twice@g"].tolist() == [[0], [2], [4], [6]]


def test_types_may_be_given_for_some_inputs(tmp_path):
    def build():
        return h.fc_layer([h.data_layer("bag", 9), h.embedding_layer(h.data_layer("id", 4), 2)], 2)

    model = opened(tmp_path, build, input_types={"bag": paddle_compat.sparse_binary_vector(9)})
    found = [*map(spelling, model.input_types.values())]
    assert found == ["sparse_binary_vector(9)", "integer_value(4)"]


def test_the_best_few_classes_of_a_sample_share_a_row(tmp_path):
    def build():
        return h.maxid_layer(h.data_layer("x", 3), "best")

    with paddle_compat.flags.overridden(beam_size=2):
        model = opened(tmp_path, build)
    assert model.predict(np.array([[1, 3, 2], [9, 0, 1]]))["best"].tolist() == [[1, 2], [0, 2]]


def test_many_samples_are_numbered_from_the_first(tmp_path):
    def detector():
        image = h.data_layer("image", 1, height=1, width=1)
        maps = [h.img_conv_layer(image, 1, count, num_channels=1) for count in (4, 2)]
        priors = h.priorbox_layer(maps[0], image, [], [0.1] * 4, [1])
        return h.detection_output_layer(*maps, priors, 2, name="found")

    def pooled():
        image = h.data_layer("image", 1, height=1, width=1)
        return h.roi_pool_layer(image, h.data_layer("regions", 5), 1, 1, 1.0, 1, "found")

    numbers = list(range(600))
    assert opened(tmp_path, detector).predict(np.zeros((600, 1)))["found"][:, 0].tolist() == numbers
    found = opened(tmp_path, pooled).predict(([i], [599 - i, 0, 0, 0, 0]) for i in numbers)
    assert found["found"][::-1, 0].tolist() == numbers
    with pytest.raises(ValueError, match="starts at sample 256"):
        opened(tmp_path, detector).predict([([0],)] * 300 + [([0, 0],)])
