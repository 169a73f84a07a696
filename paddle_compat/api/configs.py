"""The legacy wrappers of the config messages."""

from __future__ import annotations

import os
from typing import Any

from paddle_compat.config.wire import parse_message


def copy_message(kind: str, source: Any) -> Any:
    """A private copy of a message of type `kind`, or of the one that a wrapper holds."""
    message = source._proto if isinstance(source, _Wrapper) else source
    if getattr(getattr(message, "DESCRIPTOR", None), "name", None) != kind:
        raise TypeError(f"expected a {kind} message, got {type(source).__name__}")
    return parse_message(kind, message.SerializePartialToString())


class _Wrapper:
    def __init__(self, proto: Any) -> None:
        self._proto = proto

    def toProto(self) -> Any:
        """A copy of the protobuf message."""
        return copy_message(self._proto.DESCRIPTOR.name, self)

    def toProtoString(self) -> bytes:
        """The message, serialized."""
        return self._proto.SerializeToString()


class ModelConfig(_Wrapper):
    """The layers, parameters and evaluators of a config."""


class ParameterConfig(_Wrapper):
    """The size, initialisation and learning settings of one parameter."""


class OptimizationConfig(_Wrapper):
    """What `settings(...)` in a config gave."""

    @staticmethod
    def createFromProto(protoObj: Any) -> OptimizationConfig:
        """From a copy of the message, such as `parse_config(...).opt_config`."""
        return OptimizationConfig(copy_message("OptimizationConfig", protoObj))

    @staticmethod
    def createFromProtoString(str: bytes) -> OptimizationConfig:
        """From a serialized `OptimizationConfig` message."""
        return OptimizationConfig(parse_message("OptimizationConfig", str))


class TrainerConfig(_Wrapper):
    """A whole parsed config."""

    @staticmethod
    def createFromProto(protoObj: Any) -> TrainerConfig:
        """From a copy of the message that `parse_config` returns."""
        return TrainerConfig(copy_message("TrainerConfig", protoObj))

    @staticmethod
    def createFromProtoString(str: bytes) -> TrainerConfig:
        """From a serialized `TrainerConfig` message."""
        return TrainerConfig(parse_message("TrainerConfig", str))

    @staticmethod
    def createFromTrainerConfigFile(configPath: str | os.PathLike[str]) -> TrainerConfig:
        """Parse a config file, with the arguments of `--config_args`."""
        from paddle_compat import config, flags

        return TrainerConfig(config.parse_config(configPath, flags.get("config_args")))

    def getModelConfig(self) -> ModelConfig:
        """The network, for `GradientMachine.createByModelConfig`."""
        return ModelConfig(self._proto.model_config)

    def getOptimizationConfig(self) -> OptimizationConfig:
        """The settings, for `ParameterUpdater` and `ParameterOptimizer`."""
        return OptimizationConfig(self._proto.opt_config)
