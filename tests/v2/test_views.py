import pytest

from paddle_compat import flags
from paddle_compat.config import helpers, language, parse_network_config, registry
from paddle_compat.legacy import v2 as paddle
from support.v2_models import classifier, new_network  # noqa: F401


@pytest.mark.parametrize(
    ("module", "name", "original"),
    [
        ("layer", "fc", "fc_layer"),
        ("layer", "max_id", "maxid_layer"),
        ("layer", "cross_entropy_cost", "cross_entropy"),
        ("layer", "mse_cost", "square_error_cost"),
        ("layer", "lstmemory", "lstmemory"),
        ("layer", "AggregateLevel", "AggregateLevel"),
        ("layer", "table_projection", "table_projection"),
        ("activation", "Linear", "IdentityActivation"),
        ("pooling", "SquareRootN", "SquareRootNPooling"),
        ("pooling", "BasePool", "BasePoolingType"),
        ("evaluator", "auc", "auc_evaluator"),
        ("networks", "simple_lstm", "simple_lstm"),
        ("attr", "Extra", "ExtraAttr"),
        ("attr", "ParamAttr", "ParamAttr"),
    ],
)
def test_a_view_renames_the_config_language(module, name, original):
    assert getattr(getattr(paddle, module), name) is getattr(helpers, original)


def test_the_layer_view_has_every_layer():
    shown = {id(getattr(paddle.layer, name)) for name in paddle.layer.__all__}
    missing = [entry.name for entry in language.entries("layer") if id(entry.value) not in shown]
    assert missing == ["data_layer"]


def test_a_new_layer_appears_by_itself(monkeypatch):
    monkeypatch.setitem(registry.ENTRIES, "new_layer", registry.Entry("new_layer", "layer", len))
    assert paddle.layer.new is len
    assert "new" in dir(paddle.layer)


def test_names_that_are_not_there():
    with pytest.raises(AttributeError, match=r"paddle\.v2\.layer.*'fcc'"):
        paddle.layer.fcc  # noqa: B018


def test_a_network_is_cut_from_its_outputs():
    model = classifier()
    paddle.layer.fc(input=model.x, size=7)
    whole, part = paddle.layer.parse_network(model.cost), paddle.layer.parse_network(model.scores)
    assert whole == parse_network_config(lambda: helpers.outputs(classifier().cost))
    assert [layer.name for layer in part.layers] == ["x", "__fc_layer_0__"]
    assert (list(part.input_layer_names), list(part.evaluators)) == (["x"], [])


def test_extra_layers_are_run_but_not_given_out():
    model = classifier()
    best = paddle.layer.max_id(input=model.scores, name="best")
    topology = paddle.topology.Topology(model.cost, extra_layers=best)
    assert topology.get_layer_proto("best").type == "maxid"
    assert list(topology.proto().output_layer_names) == [model.cost.name]
    assert topology.data_type() == [("x", model.x.type), ("label", model.label.data_type)]


def test_a_data_layer_can_be_declared_again_but_not_changed():
    first = paddle.layer.data("x", paddle.data_type.dense_vector(4))
    assert paddle.layer.data("x", paddle.data_type.dense_vector(4)) is first
    with pytest.raises(ValueError, match="already a layer named 'x'"):
        paddle.layer.data("x", paddle.data_type.dense_vector_sequence(4))


def test_init_takes_keywords_over_the_environment(monkeypatch):
    monkeypatch.setenv("PADDLE_INIT_SEED", "5")
    monkeypatch.setenv("PADDLE_INIT_TRAINER_COUNT", "3")
    with flags.overridden():
        paddle.init(use_gpu=False, trainer_count=2)
        assert (flags.get("seed"), flags.get("trainer_count")) == (5, 2)
        with pytest.raises(ValueError, match="speed"):
            paddle.init(speed=1)


def test_a_plot_is_saved(tmp_path):
    pytest.importorskip("matplotlib")
    plotter = paddle.plot.Ploter("train", "test")
    plotter.append("train", 0, 1.5)
    plotter.plot(tmp_path / "curve.png")
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
