"""The wrappers of the config messages, and the machines made from them."""

import numpy as np
import pytest

from paddle_compat import swig_paddle as api
from support.networks import buffers

CONFIG = """
from paddle.trainer_config_helpers import *
settings(batch_size=7, learning_rate=0.25)
frozen = fc_layer(data_layer("x", 3), get_config_arg("size", int, 2), name="frozen",
                  param_attr=ParamAttr(is_static=True))
outputs(frozen)
"""


@pytest.fixture
def path(tmp_path):
    import py_paddle  # noqa: F401 - supplies the config's import

    (tmp_path / "config.py").write_text(CONFIG)
    return tmp_path / "config.py"


def test_wrappers_give_copies_of_their_messages(path):
    api.initPaddle("--config_args=size=5")
    config = api.TrainerConfig.createFromTrainerConfigFile(path)
    settings = config.getOptimizationConfig()
    settings.toProto().batch_size = 1
    again = api.OptimizationConfig.createFromProtoString(settings.toProtoString())
    assert again.toProto().batch_size == 7
    machine = api.GradientMachine.createByModelConfig(config.getModelConfig())
    assert machine.getParameter(0).getConfig().toProto().dims == [3, 5]
    with pytest.raises(TypeError, match="expected a TrainerConfig message"):
        api.TrainerConfig.createFromProto(settings.toProto())


def test_a_static_parameter_has_only_its_values(path):
    model = api.TrainerConfig.createFromTrainerConfigFile(path).getModelConfig()
    machine = api.GradientMachine.createByModelConfig(model)
    assert (machine.getParameterSize(), machine.getNonStaticParameterSize()) == (2, 1)
    static, bias = machine.getParameter(0), machine.getNonStaticParameter(0)
    assert (bias.getName(), bias.getID()) == ("_frozen.wbias", 1)
    assert [each is not None for each in static.getBufs()[:4]] == [True, False, False, False]
    assert [each is not None for each in bias.getBufs()[:4]] == [True, True, True, False]
    with pytest.raises(api.RangeError, match=r"2 values .* fixed at 6"):
        static.getBuf(api.PARAMETER_VALUE).copyFromNumpyArray(np.ones(2, "f4"))


def test_a_machine_loads_from_beside_its_config(path):
    model = api.TrainerConfig.createFromTrainerConfigFile(path).getModelConfig()
    machine = api.GradientMachine.createByModelConfig(model)
    machine.randParameters()
    for parameter in machine.getParameters():
        parameter.save(path.with_name(parameter.getName()))
    loaded = api.GradientMachine.loadFromConfigFile(path)
    assert buffers(loaded)[0].any()
    np.testing.assert_array_equal(buffers(loaded)[0], buffers(machine)[0])
