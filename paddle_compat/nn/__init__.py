"""Networks: parameters, layers and evaluators, on any device."""

from paddle_compat.api.configs import (
    ModelConfig,
    OptimizationConfig,
    ParameterConfig,
    TrainerConfig,
)
from paddle_compat.api.evaluator import Evaluator
from paddle_compat.api.machine import GradientMachine, UpdateCallback
from paddle_compat.api.parameter import Parameter
from paddle_compat.nn.support import unsupported_parts

__all__ = [
    "Evaluator",
    "GradientMachine",
    "ModelConfig",
    "OptimizationConfig",
    "Parameter",
    "ParameterConfig",
    "TrainerConfig",
    "UpdateCallback",
    "unsupported_parts",
]
