import pytest

from support.config_cases import CASES, legacy_message, parse_lines


@pytest.mark.parametrize("name", CASES)
def test_messages_equal_the_legacy_ones(name):
    assert str(parse_lines(*CASES[name]["config"])) == str(legacy_message(name))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("mse_cost(input=x, label=x)", "square_error_cost(input=x, label=x)"),
        ("huber_cost(input=x, label=x)", "huber_classification_cost(input=x, label=x)"),
        ("mixed_layer(input=dotmul_operator(x=x, y=x))", "mixed_layer(0, dotmul_operator(x, x))"),
        ("fc_layer(input=x, size=64 / 2)", "fc_layer(input=x, size=32)"),
        ("fc_layer(input=(x,), size=numpy.int64(3))", "fc_layer(input=x, size=3)"),
        ("lstmemory(x4, drop_rate=0.5)", "lstmemory(x4, layer_attr=ExtraAttr(drop_rate=0.5))"),
        (r"addto_layer(x, name='\udcc3\udca9')", "addto_layer(x, name='é')"),
        ("numpy.float32(2) * x", "x * 2"),
    ],
)
def test_other_spellings_give_the_same_messages(old, new):
    start = "import numpy; x = data_layer('x', 1); x4 = data_layer('x4', 4)"
    assert parse_lines(start, f"outputs({old})") == parse_lines(start, f"outputs({new})")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("settings(1, average_window=0.5)", "settings(1, model_average=ModelAverage(0.5))"),
        ("regression_cost(x, x, cost='square_error')", "square_error_cost(x, x)"),
        ("img_pool_layer(x, 2, start=None, img_width=3)", "img_pool_layer(x, 2)"),
        ("data_layer('y', 6, 2, 3)", "data_layer('y', 6, height=2, width=3)"),
        (
            "chunk_evaluator(input=[x, x], chunk_scheme='IOB', num_chunk_types=2)",
            "chunk_evaluator(x, x, 'IOB', 2)",
        ),
    ],
)
def test_calls_of_older_releases_give_the_same_messages(old, new):
    start = "x = data_layer('x', 6, height=2, width=3)"
    assert parse_lines(start, old) == parse_lines(start, new)


def test_subtracting_a_number_adds_it_and_says_so():
    with pytest.warns(UserWarning, match=r"write `layer \+ -2`") as caught:
        model = parse_lines("", "outputs(data_layer('x', 3) - 2)").model_config
    assert model.layers[1].intercept == 2
    assert (caught[0].filename, caught[0].lineno) == ("case.py", 2)


def test_a_bias_that_the_legacy_library_left_out_is_left_out_with_one_warning():
    with pytest.warns(UserWarning, match="no bias") as caught:
        model = parse_lines(
            "x = data_layer('x', 3)",
            "for _ in range(3): concat_layer(input=identity_projection(x), bias_attr=True)",
        ).model_config
    assert not model.parameters
    assert len(caught) == 1


def test_lstmemory_takes_a_drop_rate():
    config = parse_lines("lstmemory(data_layer('x', 8), layer_attr=ExtraAttr(drop_rate=0.25))")
    assert config.model_config.layers[1].drop_rate == 0.25


def test_decorators_fill_in_the_arguments_of_a_custom_layer():
    model = parse_lines(
        "@wrap_name_default('block')",
        "@wrap_act_default(act=ReluActivation())",
        "@wrap_param_attr_default(default_factory=lambda _: ParamAttr(initial_std=0.5))",
        "@wrap_bias_attr_default(has_bias=False)",
        "@wrap_param_default(['size'], lambda _: 5)",
        "@layer_support()",
        "def block(input, size=None, name=None, act=None, param_attr=None, bias_attr=False):",
        "    assert input.layer_type == LayerType.DATA",
        "    return fc_layer(input, size, act, name, param_attr, bias_attr)",
        "x = data_layer('x', 3)",
        "block(x); block(x, 2, bias_attr=True)",
    ).model_config
    assert [(layer.name, layer.size, layer.active_type) for layer in model.layers[1:]] == [
        ("__block_0__", 5, "relu"),
        ("__block_1__", 2, "relu"),
    ]
    assert [parameter.initial_std for parameter in model.parameters] == [0.5, 0.5, 0]
