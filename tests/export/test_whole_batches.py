"""Exports that depend on more than one row: detectors, and sequences that are padded unalike."""

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import UnsupportError, export_onnx
from paddle_compat.export.checking import onnx_inputs, random_samples, run_onnx
from support.config_cases import parse_lines
from support.exporting import assert_export_agrees, machine_with

DETECTOR = """
image = data_layer('image', 2 * 8 * 6, height=8, width=6)
fine = img_conv_layer(image, 3, 3, stride=2, act=TanhActivation())
maps = [fine, img_pool_layer(fine, 2, stride=2)]
boxes = [priorbox_layer(each, image, [2], [0.1, 0.1, 0.2, 0.2], [3], [5]) for each in maps]
heads = [[img_conv_layer(x, 1, 4 * n, act=LinearActivation()) for x in maps] for n in (4, 3)]
outputs(detection_output_layer(*heads, concat_layer(boxes), 3, name='found', {}), boxes[0])
"""
SEQUENCES = {
    "x": pc.dense_vector_sequence(3),
    "ids": pc.integer_value_sequence(5),
    "bag": pc.sparse_float_vector_sequence(4),
}


def over_sequences(expression):
    start = "x, ids, bag = data_layer('x', 3), data_layer('ids', 5), data_layer('bag', 4)"
    return machine_with(parse_lines(start, f"outputs({expression})").model_config)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "nms_top_k=9, keep_top_k=7, nms_threshold=0.2",
        "confidence_threshold=0.5, background_id=2",
        "confidence_threshold=1.0",
    ],
)
def test_a_detector_finds_the_same_boxes(options, tmp_path):
    machine = machine_with(parse_lines(DETECTOR.format(options)).model_config)
    types = {"image": pc.dense_vector(96)}
    samples = random_samples(types)
    assert_export_agrees(machine, types, [samples, samples[:1]], tmp_path / "m.onnx")
    found = run_onnx(str(tmp_path / "m.onnx"), onnx_inputs(samples, types))["found"]
    assert set(found[:, 0]) == (set() if "1.0" in options else set(range(8)))


@pytest.mark.parametrize("kind", [pc.dense_vector, pc.dense_vector_sequence])
def test_regions_are_pooled_alike(kind, tmp_path):
    model = parse_lines(
        "image = img_conv_layer(data_layer('image', 70, height=5, width=7), 1, 3)",
        "outputs(fc_layer(roi_pool_layer(image, data_layer('regions', 5), 3, 2, 0.5), 4))",
    ).model_config
    types, random = {"image": pc.dense_vector(70), "regions": kind(5)}, np.random.default_rng(0)
    regions = np.column_stack([np.arange(24) % 6, random.integers(-3, 17, (24, 4))])
    fields = regions[:6] if kind is pc.dense_vector else np.split(regions, [1, 1, 9, 12, 20])
    samples = list(zip(random.normal(size=(6, 70)), fields, strict=True))
    assert_export_agrees(machine_with(model), types, [samples], tmp_path / "m.onnx")


def test_the_best_steps_are_the_same(tmp_path):
    machine = over_sequences("kmax_seq_score_layer(fc_layer(x, 1), beam_size=4)")
    samples = [*random_samples(SEQUENCES), [[]] * 3]
    assert_export_agrees(machine, SEQUENCES, [samples, samples[:2]], tmp_path / "m.onnx")


@pytest.mark.parametrize("more", [(0, 3, 1), (4, 0, 2)])
@pytest.mark.parametrize(
    "expression",
    [
        "fc_layer([x, embedding_layer(ids, 2), bag, seq_reshape_layer(x, 3)], 2, name='out')",
        "recurrent_group(lambda a, b, c: fc_layer([a, embedding_layer(b, 2), c, memory('out', 2)],"
        " 2, name='out'), [x, ids, bag], reverse=True)",
    ],
)
def test_each_input_may_be_padded_to_a_length_of_its_own(expression, more, tmp_path):
    machine, samples = over_sequences(expression), random_samples(SEQUENCES)
    assert_export_agrees(machine, SEQUENCES, [samples], path := str(tmp_path / "m.onnx"))
    inputs = onnx_inputs(samples, SEQUENCES)
    expected, further = run_onnx(path, inputs)["out"], dict(zip(SEQUENCES, more, strict=True))
    for name, array in inputs.items():
        if not name.endswith(".lengths"):
            junk = array[:, : further[name.partition(".")[0]]] + 99
            inputs[name] = np.concatenate([array, junk], axis=1)
    np.testing.assert_allclose(run_onnx(path, inputs)["out"], expected, atol=1e-6)


def test_a_layer_inside_a_group_can_be_given_out(tmp_path):
    machine = over_sequences("lstmemory_group(fc_layer(x, 8), name='unit', reverse=True)")
    names = ["unit_state@unit_recurrent_group", "unit"]
    samples = random_samples(SEQUENCES)
    assert_export_agrees(machine, SEQUENCES, [samples], path := tmp_path / "m.onnx", names)
    types = {"x": SEQUENCES["x"]}
    machine.forwardTest(pc.DataProviderConverter(list(types.values()))(samples))
    found = run_onnx(str(path), onnx_inputs(samples, types))[names[0]]
    np.testing.assert_allclose(found, machine.getLayerOutputs(names[0])[names[0]], atol=1e-5)


def test_maxid_keeps_the_width_that_it_was_made_with(tmp_path):
    with pc.flags.overridden(beam_size=2):
        machine = over_sequences("maxid_layer(x, 'best')")
    export_onnx(machine, {"x": pc.dense_vector(3)}, path := str(tmp_path / "m.onnx"))
    assert run_onnx(path, {"x": np.float32([[1, 3, 2]])})["best"].tolist() == [[1, 2]]


def test_an_activation_that_the_layer_ignores_is_left_out(tmp_path):
    shift = "conv_shift_layer(x, x, name='out')"
    model = parse_lines("x = data_layer('x', 3)", f"outputs({shift})").model_config
    model.layers[-1].active_type = "tanh"
    assert_export_agrees(
        machine_with(model), {"x": pc.dense_vector(3)}, [[[[1, 2, 3]]]], tmp_path / "m"
    )


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (
            "recurrent_group(lambda t: batch_norm_layer(t, name='n', use_global_stats=False), x)",
            "'n@.*across sequences",
        ),
        ("[fc_layer(x, 2, name='y'), last_seq(x, 'y.lengths')]", "'y.lengths'.*a tensor of 'y'"),
    ],
)
def test_what_would_be_wrong_is_refused(expression, message, tmp_path):
    with pytest.raises(UnsupportError, match=message):
        export_onnx(over_sequences(expression), SEQUENCES, tmp_path / "m.onnx")
