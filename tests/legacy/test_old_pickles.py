"""Pickles that release 0.1.0 wrote name its modules, some of which have moved since."""

import pickle
from pathlib import Path

import pytest

import paddle_compat
from support import legacy

PICKLES = Path(__file__).parent / "pickles"


def stored(name):
    return pickle.loads(pickle.loads((PICKLES / "objects_0.1.0.pickle").read_bytes())[name])


def test_parameters_and_their_network():
    from paddle_compat.legacy.v2.inference import infer

    assert infer(stored("layer"), stored("parameters"), [([1, 10],)]).tolist() == [[32]]
    assert [layer.type for layer in stored("topology").proto().layers] == ["data", "fc"]


def test_a_parameter_config():
    assert stored("parameter_config").toProto().name == "w"


def test_an_optimizer():
    from paddle_compat.legacy.v2 import layer, optimizer, parameters, trainer
    from paddle_compat.legacy.v2.data_type import dense_vector

    def trained(method):
        values = parameters.create(cost)
        values.set(values.names()[0], [[1.0]])
        trainer.SGD(cost, values, method).train(lambda: [[([1.0],)]] * 2)
        return values.get(values.names()[0]).tolist()

    cost = layer.sum_cost(layer.fc(layer.data("unit", dense_vector(1)), 1, bias_attr=False))
    fresh = optimizer.Momentum(momentum=0.5, learning_rate=0.25)
    assert trained(stored("optimizer")) == trained(fresh) != [1.0]


def test_feeding_and_config_objects():
    for name in ("converter", "feeder"):
        assert stored(name)([([1, 2],)]).getSlotValue(0).getData() == [1, 2]
    assert stored("cache_type") is paddle_compat.CacheType
    assert stored("attribute").attr["parameter_name"] == "v"
    assert stored("pooling").name == "max"


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("feeding.provider_wrapper", "PoolSize"),
        ("nn.evaluator", "Evaluator"),
        ("training.generation", "SequenceGenerator"),
        ("training.trainer", "Trainer"),
        ("training.updater", "ParameterUpdater"),
    ],
)
def test_a_class_whose_module_has_moved(module, name):
    assert pickle.loads(f"cpaddle_compat.{module}\n{name}\n.".encode()).__name__ == name


@pytest.mark.subprocess
def test_objects_of_a_python2_program(tmp_path):
    source = f"""
        import cPickle, math, numpy
        old = cPickle.load(open("{PICKLES}/python2_0.1.0.pickle"))
        print old["random"].randint(0, 1000), list(numpy.load("{PICKLES}/sets_0.1.0.npy")[0])
        print old["pattern"].sub("-", "baac"), old["eval"]("7 / 2"), old["sorted"]([1, None])
        print old["kind"] is unicode, old["module"] is math, old["open"] is open
    """
    legacy.write(tmp_path, {"main.py": source})
    assert legacy.output(legacy.run(tmp_path, "main.py")).splitlines() == [
        "238 ['plum', 'pear', 'fig']",
        "-b-c- 3 [None, 1]",
        "True True True",
    ]
