import pytest

from paddle_compat.config import helpers, language, parse_config
from paddle_compat.errors import UnsupportError
from support.config_cases import parse_lines

START = "x = data_layer('x', 6); image = data_layer('image', 32, height=4, width=4)"

MISTAKES = [
    ("fc_layer(x, size=2.5)", ValueError, "size must be a whole number, not 2.5"),
    ("fc_layer(x, size='2')", TypeError, "size must be a whole number"),
    ("fc_layer(x, size=0)", ValueError, "size of at least 1"),
    ("fc_layer(x, size=2**70)", ValueError, "out of range"),
    ("fc_layer(x, 2, act=ReluActivation)", TypeError, "call it"),
    ("fc_layer('x', 2)", TypeError, "needs a layer"),
    ("fc_layer(x, 2, sise=3)", TypeError, "fc_layer.*'sise'"),
    ("fc_layer(x, 2, bias_attr='no')", TypeError, "bias_attr"),
    ("fc_layer([x, x], 2, param_attr=[ParamAttr()])", ValueError, "2 inputs but 1 param_attr"),
    ("fc_layer([x, image], 2, param_attr=ParamAttr('w'))", ValueError, "'w' has 12 .* needs 64"),
    ("default_momentum(0.9); fc_layer(x, 2, param_attr=ParamAttr(l1_rate=1))", ValueError, "l1"),
    ("default_momentum('high')", TypeError, "momentum must be a number"),
    ("data_layer('x', 3)", ValueError, "already a layer named 'x'"),
    ("data_layer('y', 10, height=3, width=3)", ValueError, "3 x 3"),
    ("addto_layer([x, image])", ValueError, "'image' to have size 6, not 32"),
    ("classification_cost(fc_layer(x, 2), x)", ValueError, "Softmax"),
    ("mixed_layer(input=full_matrix_projection(x))", ValueError, "needs a size"),
    ("mixed_layer(size=4, input=identity_projection(x))", ValueError, r"\[4, 6\]"),
    ("mixed_layer(size=4, input=identity_projection(x, offset=3))", ValueError, "from column 3"),
    ("mixed_layer(size=4, input=x)", TypeError, "projections"),
    ("addto_layer(mixed_layer(size=3))", ValueError, "`with` block"),
    ("slice_projection(x, [(0, 4), (3, 7)])", ValueError, "rise from 0 to 6"),
    ("lstmemory(x)", ValueError, "multiple of 4"),
    ("img_conv_layer(x, 3, 2)", ValueError, "needs num_channels"),
    ("img_conv_layer(x, 1, 2, num_channels=4)", ValueError, "6 values .* 4 channels"),
    ("img_conv_layer(image, 5, 2)", ValueError, "5 x 5 window .* 4 x 4 image"),
    ("img_conv_layer(image, 3, 3, groups=2)", ValueError, "2 groups"),
    ("img_pool_layer(image, 2, stride=0)", ValueError, "stride must be at least 1"),
    ("img_pool_layer(image, 2, pool_type=SumPooling())", ValueError, "pools sequences"),
    ("bidirectional_lstm(x, 2, back_act=None)", TypeError, "back_act"),
    ("x * image", ValueError, "size 1"),
    ("ExtraAttr(drop_rate=2)", ValueError, "from 0 to 1"),
    ("ParamAttr(initial_min=1, initial_max=0)", ValueError, "below initial_max"),
    ("settings(batch_size=1, learning_method='adam')", TypeError, "learning_method"),
    ("Settings(speed=3)", ValueError, "'speed'"),
    ("get_config_arg('size', int)", ValueError, "size is missing"),
    ("no_such_layer(x)", NameError, "no_such_layer"),
    ("assert x.size == 1", AssertionError, "AssertionError"),
    ("recurrent_group(step=None, input=x)", TypeError, "needs a function as its step"),
    ("img_pool_layer(image, 2, img_width=8)", UnsupportError, "img_width=8"),
    ("batch_norm_layer(x, img3D=True)", ValueError, "a depth, a height and a width"),
]


@pytest.mark.parametrize(("line", "kind", "message"), MISTAKES)
def test_a_mistake_names_its_cause_and_its_line(line, kind, message):
    with pytest.raises(kind, match=rf"^case\.py, line 2: .*{message}"):
        parse_lines(START, line)


def test_the_line_is_the_innermost_of_the_users_code(tmp_path):
    path = tmp_path / "config.py"
    path.write_text("import json\ndef read():\n    json.loads('{')\nread()\n")
    with pytest.raises(ValueError, match=r"config\.py, line 3: "):
        parse_config(path)


def test_an_error_with_its_own_format_gets_a_note():
    with pytest.raises(FileNotFoundError) as caught:
        parse_lines("", "open('no/such/dictionary')")
    assert caught.value.__notes__ == ["FileNotFoundError in case.py, line 2"]


def test_a_syntax_error_has_the_file_and_line(tmp_path):
    path = tmp_path / "config.py"
    path.write_text("x = 1\ny = = 2\n")
    with pytest.raises(SyntaxError) as caught:
        parse_config(path)
    assert (caught.value.filename, caught.value.lineno) == (str(path), 2)


def test_a_missing_config_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.py"):
        parse_config(tmp_path / "absent.py")


@pytest.mark.parametrize(
    ("line", "message"),
    [("Outputs('y')", "output 'y' is not"), ("Inputs(addto_layer(x).name)", "not a data layer")],
)
def test_the_ends_of_the_network_are_checked(line, message):
    with pytest.raises(ValueError, match=message):
        parse_lines(START, line)


def test_malformed_config_arguments():
    with pytest.raises(ValueError, match="name=value"):
        parse_lines("", args="a=1,b")


def test_a_layer_of_another_config_is_refused():
    kept = []
    parse_config(lambda: kept.append(helpers.data_layer("x", 3)))
    with pytest.raises(ValueError, match="another config"):
        parse_config(lambda: (helpers.data_layer("x", 3), helpers.fc_layer(kept[0], 2)))


def test_a_failed_layer_leaves_nothing_behind():
    model = parse_lines(
        START,
        "try: fc_layer([x, image], 2, name='h', param_attr=ParamAttr('w'))",
        "except ValueError: fc_layer(image, 2, name='h', param_attr=ParamAttr('w'))",
    ).model_config
    assert [parameter.size for parameter in model.parameters] == [64, 2]


def test_every_name_that_is_not_built_raises_with_its_name():
    refused = [entry for entry in language.entries() if not entry.supported]
    assert refused
    for entry in refused:
        with pytest.raises(UnsupportError, match=f"{entry.name} is not supported"):
            parse_config(entry.value)
