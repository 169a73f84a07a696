"""Each exporter against the layer itself, in the options that the recordings leave out."""

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import UnsupportError, export_onnx
from paddle_compat.export.checking import onnx_inputs, random_samples, run_onnx
from support.config_cases import parse_lines
from support.exporting import assert_export_agrees, machine_with

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

# Each data layer's size, and its kind of item.
SLOTS = {
    "x": (6, "dense_vector"),
    "y": (6, "dense_vector"),
    "one": (1, "dense_vector"),
    "ids": (2, "integer_value"),
    "bag": (9, "sparse_float_vector"),
    "bits": (9, "sparse_binary_vector"),
    "volume": (2 * 3 * 4 * 5, "dense_vector"),
    "image": (4 * 5 * 7, "dense_vector"),
}
START = """
x, y, one = data_layer('x', 6), data_layer('y', 6), data_layer('one', 1)
ids, bag, bits = data_layer('ids', 2), data_layer('bag', 9), data_layer('bits', 9)
image = data_layer('image', 140, height=5, width=7)
volume = data_layer('volume', 120, depth=3, height=4, width=5)
signed, tanh, linear = fc_layer(x, 6), TanhActivation(), LinearActivation()
conv = img_conv_layer(image, 1, 4, act=linear)
"""
ACTIVATIONS = [
    "Sigmoid",
    "Softmax",
    "Relu",
    "BRelu",
    "SoftRelu",
    "STanh",
    "SoftSign",
    "Abs",
    "Square",
]

# These run on plain rows, and on the steps of sequences.
OF_ROWS = [
    *(f"addto_layer(signed * 70, {name}Activation())" for name in ACTIVATIONS),
    *(f"addto_layer(x + 1, {name}Activation())" for name in ("Exp", "Log", "Sqrt", "Reciprocal")),
    "layer_math.log(layer_math.sigmoid(signed * 70))",
    "layer_math.log(layer_math.softmax(signed * 200))",
    "fc_layer([x, bag, bits], 3, layer_attr=ExtraAttr(drop_rate=0.3))",
    "scale_shift_layer(clip_layer(signed, -0.2, 0.5))",
    "prelu_layer(signed, partial_sum=2)",
    "[power_layer(x, one), interpolation_layer([x, y], one), scaling_layer(x, one)]",
    "[sum_to_one_norm_layer(x), row_l2_norm_layer(x), l2_distance_layer(x, y)]",
    "[dot_prod_layer(x, y), out_prod_layer(x, fc_layer(y, 2)), tensor_layer(x, fc_layer(y, 4), 3)]",
    "[cos_sim(x, y * 0), cos_sim(fc_layer(x, 2), y, 3, 3), linear_comb_layer(fc_layer(x, 2), y)]",
    "[repeat_layer(x, 2), repeat_layer(x, 3, as_row_vector=False), multiplex_layer([ids, x, y])]",
    "[maxid_layer(signed), eos_layer(ids, 1), x]",
    "mixed_layer(3, [trans_full_matrix_projection(x), identity_projection(y, 2),"
    " slice_projection(x, [(0, 1), (3, 5)]), full_matrix_projection(bag)], bias_attr=True)",
    "concat_layer([scaling_projection(x), dotmul_projection(y)], tanh, bias_attr=ParamAttr())",
    "img_conv_layer(image, (3, 2), 6, groups=2, stride=(1, 2), padding=(2, 0), dilation=(2, 1))",
    "img_conv_layer(image, (3, 2), 2, groups=2, stride=2, padding=1, trans=True)",
    "img_conv_layer(image, 2, 2, shared_biases=False, act=SoftmaxActivation())",
    "img_pool_layer(mixed_layer(0, conv_projection(image, 2, 3), bias_attr=True), 2, 'p', 3)",
    "concat_layer([conv_projection(image, 1, 3), conv_projection(conv, 1, 2)],"
    " bias_attr=ParamAttr())",
    "mixed_layer(0, conv_operator(image, fc_layer(x, 48), (3, 2), 2, stride=2, padding=1))",
    "img_pool_layer(concat_layer([conv, conv, image]), 2, num_channels=12)",
    "img_conv_layer(addto_layer([conv, img_cmrnorm_layer(conv, 3, 2.0)], bias_attr=True), 2, 2)",
    "[img_cmrnorm_layer(conv, 4, 2.0), maxout_layer(conv, 2), rotate_layer(image, 5, 7)]",
    "[batch_norm_layer(conv, epsilon=0.1), batch_norm_layer(x, bias_attr=False)]",
    "img_pool_layer(pad_layer(conv, [0, 0], [2, 1], [0, 3]), 2)",
    "[pad_layer(conv, [1, 2]), crop_layer(image, [1, 2], shape=[1, 4, 3, 2])]",
    "crop_layer([image, img_conv_layer(image, 3, 2)], [1], axis=1)",
    "[bilinear_interp_layer(conv, 11, 3), bilinear_interp_layer(conv, 1, 5)]",
    "[spp_layer(conv, pyramid_height=3, pool_type=kind) for kind in (MaxPooling(), AvgPooling())]",
    "[factorization_machine(each, 3) for each in (x, bag, bits)]",
    "[conv_shift_layer(x, fc_layer(y, 3)),"
    " selective_fc_layer([x, y], 3, has_selected_colums=False)]",
    "[cross_channel_norm_layer(conv), switch_order_layer(conv, reshape_axis=1)]",
    "scale_sub_region_layer(conv, concat_layer([one * 2 + 1, one * 3 + 2] * 3), 2.5)",
    "batch_norm_layer(img_conv3d_layer(volume, [3, 2, 2], 4, num_channels=2, groups=2,"
    " stride=[2, 1, 1], padding=[0, 1, 1]), img3D=True)",
    "[img_conv3d_layer(volume, [3, 2, 2], n, num_channels=2, groups=groups, stride=2, padding=1,"
    " trans=True) for n, groups in [(2, 1), (3, 1), (4, 2)]]",
    "[img_pool3d_layer(volume, 2, num_channels=2, stride=2, padding=[0, 0, 1], pool_type=kind)"
    " for kind in (MaxPooling(), AvgPooling())]",
    *(
        f"[img_pool_layer(conv, size, stride=stride, padding=padding, ceil_mode=up, {kind})"
        " for size, stride, padding in [(2, 2, 0), (3, 2, 1), (2, 3, 1), (1, 3, 0), (2, 1, 2)]"
        " for up in (True, False)]"
        for kind in ("", "pool_type=AvgPooling()", "pool_type=AvgPooling(), exclude_mode=False")
    ),
]
OF_PLAIN_ROWS = [
    "resize_layer(x, 2)",
    "[switch_order_layer(conv, reshape_axis=axis) for axis in (2, 3)]",
    "batch_norm_layer(conv, use_global_stats=False)",
    "grumemory(block_expand_layer(conv, 3, 2, 2, 3, 1, 0))",
    "seq_reshape_layer(x, 2)",
]
POOLINGS = "(MaxPooling(), AvgPooling(), SumPooling(), SquareRootNPooling())"
OF_SEQUENCES = [
    f"[pooling_layer(signed, p, stride=n, bias_attr=True) for p in {POOLINGS} for n in (-1, 3)]",
    "[pick(signed, stride=n) for pick in (first_seq, last_seq) for n in (-1, 1, 3)]",
    "fc_layer(x, 1, SequenceSoftmaxActivation())",
    "expand_layer(pooling_layer(x), ids, bias_attr=ParamAttr())",
    "addto_layer([seq_concat_layer(x, y), seq_concat_layer(y, signed), seq_reshape_layer("
    "concat_layer([x, y]), 6, bias_attr=True)])",
    "[mixed_layer(0, context_projection(x, n, start, padding)) for padding in (True, False)"
    " for n, start in [(3, -1), (2, -4), (2, 3), (1, 0)]]",
    "[recurrent_layer(x, act, reverse=back) for back in (0, 1)"
    " for act in (tanh, SoftmaxActivation())]",
    "[lstmemory(fc_layer(x, 8), reverse=back, act=ReluActivation(), state_act=SigmoidActivation(),"
    " bias_attr=not back, layer_attr=ExtraAttr(drop_rate=0.5)) for back in (False, True)]",
    "[grumemory(x, reverse=back, gate_act=tanh, bias_attr=back) for back in (False, True)]",
    "crf_decoding_layer(signed, 6)",
    "row_conv_layer(x, 3, tanh)",
    "sub_seq_layer(seq_concat_layer(x, y), last_seq(one) * 0,"
    " pooling_layer(one * 0 + 1, SumPooling()))",
    "recurrent_group(lambda a, b: (maxid_layer(fc_layer([a, b], 3)), addto_layer(a)), [x, bag])",
    "recurrent_group(lambda t: fc_layer([t, memory('s', 6, boot_layer=boot)], 6, name='s'), x,"
    " reverse=(boot := first_seq(y)) is not None)",
    "recurrent_group(lambda t, s: last_seq(simple_gru(addto_layer([s, expand_layer(t, s)]), 2)),"
    " [x, StaticInput(y)])",
    # A memory that holds a sequence, beside a static sparse input.
    "recurrent_group(lambda t, s: last_seq(fc_layer([memory('m', 6, boot_layer=y),"
    " s, expand_layer(t, s)], 6, name='m')), [x, StaticInput(bag)], reverse=True)",
    "gru_group(x, size=2, reverse=True, memory_boot=fc_layer(last_seq(y), 2))",
    "recurrent_group(lambda t: batch_norm_layer(img_conv_layer(t, 2, 2, num_channels=4)), image)",
    "recurrent_group(lambda t: maxid_layer(fc_layer([t, embedding_layer(memory('w', 4,"
    " boot_with_const_id=3), 5)], 4), 'w'), x, reverse=True)",
]


def network(expression, sequences):
    model = parse_lines(START, f"outputs({expression})").model_config
    ending = "_sequence" if sequences else ""
    types = {name: getattr(pc, kind + ending)(size) for name, (size, kind) in SLOTS.items()}
    return machine_with(model), types


@pytest.mark.parametrize(
    ("expression", "sequences"),
    [(each, False) for each in OF_ROWS + OF_PLAIN_ROWS]
    + [(each, True) for each in OF_ROWS + OF_SEQUENCES],
)
def test_an_exported_layer_agrees(expression, sequences, tmp_path):
    machine, types = network(expression, sequences)
    samples = random_samples(types)
    if sequences and "recurrent_group" not in expression:
        samples[2] = [[]] * len(types)
    outputs = machine._network.output_names
    batches = [samples, samples[1:2] * 2]
    assert_export_agrees(machine, types, batches, tmp_path / "model.onnx", outputs)


def test_the_tensors_have_the_documented_names_and_shapes(tmp_path):
    machine, types = network(
        "[maxid_layer(fc_layer([bag, x], 3), 'best'), last_seq(x, 'end')]", True
    )
    export_onnx(machine, types, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    found = {each.name: (each.type, each.shape) for each in session.get_inputs()}
    assert found == {
        "bag": ("tensor(int64)", ["batch", "bag.time", "bag.entries"]),
        "bag.values": ("tensor(float)", ["batch", "bag.time", "bag.entries"]),
        "bag.lengths": ("tensor(int64)", ["batch"]),
        "x": ("tensor(float)", ["batch", "x.time", 6]),
        "x.lengths": ("tensor(int64)", ["batch"]),
    }
    found = {each.name: (each.type, len(each.shape)) for each in session.get_outputs()}
    assert found == {
        "best": ("tensor(int64)", 2),
        "best.lengths": ("tensor(int64)", 1),
        "end": ("tensor(float)", 2),
    }
    assert {node.domain for node in onnx.load(tmp_path / "model.onnx").graph.node} == {""}


def test_the_padding_may_hold_anything_and_comes_out_as_zeros(tmp_path):
    both = "concat_layer([embedding_layer(ids, 6), x])"
    machine, types = network(f"grumemory({both}, name='out', reverse=True)", True)
    export_onnx(machine, types, tmp_path / "model.onnx")
    types = {name: types[name] for name in ("x", "ids")}
    clean = onnx_inputs(random_samples(types), types)
    dirty = dict(clean)
    for name, junk in (("x", np.nan), ("ids", 12345)):
        dirty[name] = np.concatenate([clean[name], clean[name]], axis=1)
        padding = np.arange(dirty[name].shape[1]) >= clean["x.lengths"][:, None]
        dirty[name][padding] = junk
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    [out] = session.run(["out"], dirty)
    assert not out[padding].any()
    expected = run_onnx(str(tmp_path / "model.onnx"), clean)["out"]
    np.testing.assert_allclose(out[~padding], expected, atol=1e-6)


def test_the_id_minus_one_gives_a_row_of_zeros(tmp_path):
    machine, types = network("embedding_layer(ids, 3, 'out')", False)
    export_onnx(machine, types, tmp_path / "model.onnx")
    rows = run_onnx(str(tmp_path / "model.onnx"), {"ids": np.array([-1, 1])})["out"]
    assert rows.any(axis=1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("expression", "sequences", "reason"),
    [
        ("trans_layer(x, 'bad')", False, "no exporter"),
        ("resize_layer(x, 2, 'bad')", True, "across sequences"),
        ("last_seq(x, 'bad')", False, "needs sequences"),
        ("embedding_layer(x, 2, 'bad')", False, "one id a row"),
        ("pooling_layer(x, MaxPooling(True), 'bad')", True, "output_max_index"),
        (
            "recurrent_group(lambda t, s: addto_layer(s), [x, StaticInput(y)], name='bad')",
            True,
            "sub-",
        ),
    ],
)
def test_a_refusal_names_the_layer_and_keeps_the_earlier_file(
    expression, sequences, reason, tmp_path
):
    (tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(UnsupportError, match=f"the layer 'bad' .*{reason}"):
        export_onnx(*network(expression, sequences), tmp_path / "model.onnx")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
