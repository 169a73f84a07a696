import threading

import numpy as np
import pytest

from paddle_compat.config import (
    helpers,
    messages,
    parse_config,
    parse_config_and_serialize,
    parse_network_config,
    parse_optimizer_config,
)
from paddle_compat.config.data_sources import provider_arguments
from support.config_cases import parse_lines

STAR = "from paddle_compat.config.helpers import *\n"


def network():
    helpers.outputs(helpers.fc_layer(helpers.data_layer("x", 3), size=2))


def test_a_file_and_a_function_give_the_same_config(tmp_path):
    path = tmp_path / "config.py"
    path.write_text(STAR + "outputs(fc_layer(data_layer('x', 3), size=2))")
    stored = messages.TrainerConfig.FromString(parse_config_and_serialize(path, ""))
    assert stored == parse_config(network)
    assert stored.model_config == parse_network_config(network)


def test_optimizer_config():
    config = parse_optimizer_config(lambda: helpers.settings(batch_size=9, learning_rate=0.5))
    assert (config.batch_size, config.learning_rate, config.algorithm) == (9, 0.5, "sgd")


@pytest.mark.parametrize("ending", ["", "raise ValueError('half way')"])
def test_nothing_survives_a_parse(ending):
    before = parse_config(network)
    try:
        parse_lines(
            "settings(batch_size=5, learning_method=MomentumOptimizer(0.9),",
            "         regularization=L2Regularization(1), model_average=ModelAverage(0.5))",
            "default_initial_std(3); Settings(save_dir='elsewhere')",
            "outputs(fc_layer(data_layer('x', 3), size=2))",
            ending,
            args="a=1",
        )
    except ValueError:
        assert ending
    assert parse_config(network) == before


def test_a_parse_inside_a_parse_is_separate():
    def outer():
        helpers.data_layer("x", 3)
        inner.append(parse_config(network))
        helpers.data_layer("y", 3)

    inner = []
    assert [layer.name for layer in parse_network_config(outer).layers] == ["x", "y"]
    assert inner == [parse_config(network)]


def test_threads_parse_at_the_same_time():
    both_inside = threading.Barrier(2, timeout=30)
    sizes = {}

    def parse(size):
        def config():
            x = helpers.data_layer("x", size)
            both_inside.wait()
            helpers.outputs(helpers.fc_layer(x, size=1))

        sizes[size] = parse_network_config(config).parameters[0].size

    threads = [threading.Thread(target=parse, args=(size,)) for size in (3, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sizes == {3: 3, 5: 5}


def test_a_function_borrows_the_predefined_names():
    def config():
        helpers.data_layer("x", get_config_arg("size", int))  # noqa: F821

    assert parse_network_config(config, "size=7").layers[0].size == 7
    assert "get_config_arg" not in globals()


def test_config_arguments():
    def config():
        read = helpers.get_config_arg
        seen.extend([read("on", bool, False), read("off", bool, True), read("unset", bool, True)])
        seen.extend([read("rate", float, 1), read("path", str, ""), read("unset", int, "4")])

    seen = []
    parse_config(config, "on=1,off=False,rate=0.5,path=a=b,")
    assert seen == [True, False, True, 0.5, "a=b", 4]


def test_a_deep_network_needs_no_recursion():
    model = parse_lines(
        "x = data_layer('x', 1)", "for _ in range(1500): x = addto_layer([x, x])", "outputs(x)"
    ).model_config
    assert list(model.input_layer_names) == ["x"]


def test_import_runs_a_file_beside_the_config(tmp_path):
    (tmp_path / "part.py").write_text(STAR + "data_layer('x', size)")
    (tmp_path / "main.py").write_text("Import('part.py', {'size': 4})\nInputs('x')")
    config = parse_config(tmp_path / "main.py")
    assert config.model_config.layers[0].size == 4
    assert list(config.config_files) == [str(tmp_path / "part.py")]


def test_provider_arguments_survive_the_message():
    arguments = {"words": {"naïve": 0, "词": 1}, "mean": np.float32([0.5, 200]), "raw": b"\xff\0"}
    stored = parse_config_and_serialize(
        lambda: helpers.define_py_data_sources2("a", "b", "module", "process", [arguments, None])
    )
    config = messages.TrainerConfig.FromString(stored)
    np.testing.assert_equal(provider_arguments(config.data_config), arguments)
    assert provider_arguments(config.test_data_config) == {}


def test_a_list_of_data_files_is_written_to_a_list_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = parse_lines("define_py_data_sources2(['a', 'b\\n', 'c'], None, 'module', 'process')")
    assert (tmp_path / config.data_config.files).read_text() == "a\nb\nc\n"
    assert not config.HasField("test_data_config")
