"""The raw language, against the helpers: one config in both spellings gives the same network."""

import sys
import types

import pytest

from paddle_compat.config import parse_config, parser
from paddle_compat.config.raw.inputs import Bias
from paddle_compat.config.raw.layers import Layer
from support.config_cases import parse_lines

START = "x = data_layer('x', 6); image = data_layer('image', 32, height=4, width=4)"
CONV = "Conv(filter_size=3, channels=2, padding=1, stride=1, groups=1)"
SAME = [
    ("fc_layer(x, 2, name='h')", "FCLayer('h', 2, 'x', active_type='tanh')"),
    (
        "fc_layer(x, 2, name='h')",
        "Layer('h', 'mkldnn_fc', size=4 / 2, inputs=('x',), active_type='tanh', bias=Bias())",
    ),
    ("first_seq(x, name='h')", "Layer('h', 'seqfirstins', inputs='x')"),
    (
        "img_pool_layer(image, 3, stride=2, name='h')",
        "Layer('h', 'pool', Input('image', pool=Pool('max-projection', 2, 3, 3, 0, 2, 2, 0)))",
    ),
    (
        "img_conv_layer(image, 3, 4, padding=1, name='h', trans=True)",
        "Layer('h', 'cudnn_convt', num_filters=4, shared_biases=True, active_type='relu',"
        "      inputs=Input('image', conv=Conv(3, 2, padding=1, dilation=1)))",
    ),
    (
        "batch_norm_layer(image, name='h', use_global_stats=True)",
        "Layer('h', 'batch_norm', active_type='relu', inputs=Input('image', image=Image(2)))",
    ),
    ("maxout_layer(image, 2, name='h')", "MaxOutLayer('h', Input('image', maxout=MaxOut(2, 2)))"),
    (
        "pad_layer(image, [1, 0], [0, 2], [3, 3], name='h')",
        "PadLayer('h', Input('image', pad=Pad(2, [1, 0], [0, 2], [3, 3])))",
    ),
    (
        "spp_layer(image, 'h', pyramid_height=2)",
        "Layer('h', 'spp', Input('image', spp=SpatialPyramidPool('max-projection', 2, 2)))",
    ),
    (
        "bilinear_interp_layer(image, 5, 7, name='h')",
        "BilinearInterpLayer('h', Input('image', bilinear_interp=BilinearInterp(5, 7, 2)))",
    ),
    (
        "block_expand_layer(image, 2, 3, 1, 1, name='h')",
        "BlockExpandLayer('h', Input('image', block_expand=BlockExpand(2, 0, 0, 1, 1, 2, 3)))",
    ),
    (
        "mixed_layer(0, conv_projection(image, 3, 4, padding=1), 'h', bias_attr=True)",
        f"MixedLayer('h', ConvProjection('image', 4, {CONV}))",
    ),
    (
        "mixed_layer(0, conv_operator(image, data_layer('f', 18), 3, 1, padding=1), 'h')",
        f"op = ConvOperator(['image', 'f'], 1, {CONV});"
        "DataLayer('f', 18); ExpressionLayer('h', op)",
    ),
    (
        "mixed_layer(3, [full_matrix_projection(x), table_projection(x)], 'h')",
        "mixed_layer(3, [Projection('x', ptype='fc'), TableProjection('x')], 'h')",
    ),
    (
        "mixed_layer(0, slice_projection(x, [(1, 3)]), 'h')",
        "ExpressionLayer('h', SliceProjection('x', [(1, 3)]))",
    ),
    (
        "seq_slice_layer(x, image, None, 'h')",
        "Layer('h', LayerType.SEQ_SLICE, 'x', starts=Input('image'), ends=None)",
    ),
    (
        "img_pool3d_layer(image, 2, 'h', padding=1)",
        "pool = Pool3d('max-projection', 2, 2, stride=1, stride_y=0, padding=1, padding_z=0);"
        "Layer('h', LayerType.POOL3D_LAYER, Input('image', pool=pool))",
    ),
]


def network(line):
    model = parse_lines(START, line).model_config
    return list(model.layers), [(each.name, each.size, each.dims) for each in model.parameters]


@pytest.mark.parametrize(("helper", "raw"), SAME)
def test_raw_calls_build_what_the_helpers_build(helper, raw):
    assert network(raw) == network(helper)


@pytest.mark.parametrize(
    ("line", "kind", "message"),
    [
        ("Layer('h', 'fcc', size=2, inputs='x')", ValueError, "type 'fcc'"),
        ("Layer('h', 'fc', size=2, inputs='z')", ValueError, "no layer named 'z'"),
        ("Layer('h', 'fc', inputs='x')", ValueError, "'h' needs a size"),
        ("Layer('h', 'fc', size=2, inputs='x', bais=0)", TypeError, "fc layer 'h'.*'bais'"),
        ("Layer('h', 'fc', size=2, inputs='x', bias='no')", TypeError, "bias must be"),
        ("Layer('h', 'fc', size=2, inputs=x)", TypeError, "give its `name`"),
        ("Layer('h', 'addto', size=2, inputs='x')", ValueError, "size 2, but its inputs give it 6"),
        ("Layer('h', 'scaling', inputs='x')", ValueError, "needs 2 inputs, not 1"),
        ("Layer('h', 'pool', inputs='image')", TypeError, "pool layer 'h'.*pool_type"),
        ("Layer('h', 'exconv', num_filters=1, inputs='image')", TypeError, "conv=Conv"),
        ("Layer('h', 'mixed', size=2, inputs='x')", TypeError, "projections"),
        ("Input('x', inital_std=1)", TypeError, "no option named 'inital_std'"),
        ("DotMulOperator(['x'])", ValueError, "two layers"),
        ("Parameter('w', 1, -1, [1, 1]); Parameter('w', 1, -1, [1, 1])", ValueError, "already"),
        ("Parameter('w', 4, -1, [2, 2]); FCLayer('h', 2, Input('x', 'w'))", ValueError, "4 values"),
    ],
)
def test_a_mistake_names_its_cause_and_its_line(line, kind, message):
    with pytest.raises(kind, match=rf"^case\.py, line 2: .*{message}"):
        parse_lines(START, line)


def test_changes_to_a_layers_message_count():
    layers, parameters = network("DataLayer('a', 1).config.size = 5; FCLayer('h', 2, 'a', False)")
    assert (layers[2].size, parameters) == (5, [("_h.w0", 10, [5, 2])])


def test_the_options_of_an_input_or_a_bias_can_be_read_and_changed():
    weights, bias = parse_lines(
        START,
        "own, bias = Input('x', learning_rate=2), Bias()",
        "own.parameter_name, bias.learning_rate = 'w', own.learning_rate + 1",
        "FCLayer('h', 2, own, bias)",
    ).model_config.parameters
    assert (weights.name, weights.learning_rate, bias.learning_rate) == ("w", 2, 3)


def test_layers_that_get_one_bias_object_share_it_within_a_parse():
    bias = Bias(initial_std=0)

    def config(*names):
        Layer("x", "data", size=2)
        for name in names:
            Layer(name, "addto", "x", bias=bias)

    with pytest.warns(UserWarning, match="same Bias object share '_a.wbias'"):
        model = parse_config(lambda: config("a", "b")).model_config
    assert [each.bias_parameter_name for each in model.layers[1:]] == ["_a.wbias"] * 2
    assert parse_config(lambda: config("b")).model_config.parameters[0].name == "_b.wbias"


@pytest.mark.parametrize(
    ("line", "kind", "option", "ignored"),
    [
        ("norm=Norm('cmrnorm-projection', 2, 3, 0.1, 0.75, {})", "'norm'", "blocked", 1),
        ("conv=Conv(2, 2, 0, 1, 1, {})", "'exconv', num_filters=1", "dilation_y", 2),
    ],
)
def test_an_option_that_never_had_an_effect_gives_a_warning(line, kind, option, ignored):
    line = f"Layer('h', {kind}, inputs=Input('image', {line}))"
    with pytest.warns(UserWarning, match=f"{option} has no effect"):
        assert network(line.format(f"{option}={ignored}")) == network(line.format(""))


def test_a_custom_helper_wraps_a_raw_layer():
    model = parse_lines(
        START,
        "attr, bias, extra = ParamAttr('w', l2_rate=0.5), ParamAttr('b'), ExtraAttr(None, 0.25)",
        "Layer('h', LayerType.FC_LAYER, size=2, inputs=Input(x.name, **attr.attr),",
        "      bias=ParamAttr.to_bias(bias), **ExtraAttr.to_kwargs(extra))",
        "own = LayerOutput('h', LayerType.FC_LAYER, [x], size=g_layer_map['h'].size)",
        "outputs(fc_layer(own, 3, name='top', bias_attr=False))",
    ).model_config
    found = [(each.name, each.size, each.decay_rate) for each in model.parameters]
    assert found == [("w", 12, 0.5), ("b", 2, 0), ("_top.w0", 6, 0)]
    assert (model.layers[2].drop_rate, model.input_layer_names) == (0.25, ["x"])


def test_defaults_for_hooks_and_storage_and_a_parameter_that_no_layer_uses():
    [parameter] = parse_lines(
        "default_update_hooks(lambda: ParameterHook('pruning', sparsity_ratio=0.5))",
        "default_compact_func(lambda name: (False, name, True))",
        "Parameter('w', 4, None, [2, 2])",
    ).model_config.parameters
    assert [(hook.type, hook.sparsity_ratio) for hook in parameter.update_hooks] == [
        ("pruning", 0.5)
    ]
    assert (parameter.format, parameter.need_compact) == ("w", True)


def test_an_extension_module_adds_names(monkeypatch):
    def get_config_funcs(config):
        return {"save_in": lambda folder: setattr(config, "save_dir", folder)}

    monkeypatch.setitem(
        sys.modules, "more", types.SimpleNamespace(get_config_funcs=get_config_funcs)
    )
    assert parse_config(lambda: save_in("here"), "extension_module_name=more").save_dir == "here"  # noqa: F821


def test_the_naive_gru_unit_has_the_parts_of_the_fused_one():
    def sizes(unit):
        return network(
            "from paddle_compat.config.recurrent_units import *\n"
            "model_type('recurrent_nn'); RecurrentLayerGroupBegin('g', ['x'], ['r'])\n"
            f"{unit}('r', 2, 'tanh', 'sigmoid', 'x', para_prefix='p'); RecurrentLayerGroupEnd('g')"
        )[1]

    fused = [each[:2] for each in sizes("GatedRecurrentUnit")]
    assert fused == [("_r@g.w0", 12), ("p_gate.b", 6)]
    parts = [f"p_{part}" for part in ("update_gate", "reset_gate", "output_candidate")]
    expected = [(part + end, size) for part in parts for end, size in ((".w", 4), (".b", 2))]
    assert [each[:2] for each in sizes("GatedRecurrentUnitNaive")] == expected


def test_raw_terms_and_the_helpers_terms_are_projections_and_operators():
    parse_lines(
        START,
        "assert isinstance(TableProjection('x'), Projection)",
        "assert isinstance(table_projection(x), Projection)",
        "assert isinstance(DotMulOperator(['x', 'x']), Operator)",
        "assert not isinstance(dotmul_operator(x, x), Projection)",
    )


def test_a_hook_runs_before_each_parse(monkeypatch):
    monkeypatch.setattr(parser, "_start_hooks", [])
    events = []
    parser.register_parse_config_hook(lambda: events.append("hook"))
    for _ in range(2):
        parse_config(lambda: events.append("config"))
    assert events == ["hook", "config"] * 2
