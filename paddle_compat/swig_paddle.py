"""The names of `py_paddle.swig_paddle`, as PaddlePaddle 0.11 had them."""

from builtins import OSError as IOError

from paddle_compat import constants as _constants
from paddle_compat._native import Arguments, IVector, Matrix, Vector
from paddle_compat.api.configs import (
    ModelConfig,
    OptimizationConfig,
    ParameterConfig,
    TrainerConfig,
)
from paddle_compat.api.evaluator import Evaluator
from paddle_compat.api.generation import ISequenceResults, SequenceGenerator
from paddle_compat.api.machine import GradientMachine, UpdateCallback
from paddle_compat.api.optimizer import ParameterOptimizer, ParameterTraverseCallback
from paddle_compat.api.parameter import Parameter
from paddle_compat.api.trainer import Trainer
from paddle_compat.api.updater import ParameterUpdater
from paddle_compat.constants import *  # noqa: F403
from paddle_compat.errors import RangeError, UnsupportError
from paddle_compat.flags import getTrainerCount, initPaddle, isGpuVersion, isUsingGpu, setUseGpu
from paddle_compat.training.updates import TrainAlgorithm

__all__ = [
    "Arguments",
    "Evaluator",
    "GradientMachine",
    "IOError",
    "ISequenceResults",
    "IVector",
    "Matrix",
    "ModelConfig",
    "OptimizationConfig",
    "Parameter",
    "ParameterConfig",
    "ParameterOptimizer",
    "ParameterTraverseCallback",
    "ParameterUpdater",
    "RangeError",
    "SequenceGenerator",
    "TrainAlgorithm",
    "Trainer",
    "TrainerConfig",
    "UnsupportError",
    "UpdateCallback",
    "Vector",
    "getTrainerCount",
    "initPaddle",
    "isGpuVersion",
    "isUsingGpu",
    "setUseGpu",
]
__all__ += [name for name in vars(_constants) if name.isupper()]
