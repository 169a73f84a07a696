"""Networks: parameters, layers and evaluators, on any device."""

from paddle_compat.nn.configs import ModelConfig, OptimizationConfig, ParameterConfig, TrainerConfig
from paddle_compat.nn.evaluator import Evaluator
from paddle_compat.nn.machine import GradientMachine, UpdateCallback
from paddle_compat.nn.parameter import Parameter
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
