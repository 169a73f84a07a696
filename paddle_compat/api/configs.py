"""The legacy wrappers of the config messages."""

from __future__ import annotations

import os
from typing import Any

from paddle_compat.config import messages


def parse_message(kind: str, data: bytes | str) -> Any:
    """The message of type `kind` that `data` holds."""
    from google.protobuf.message import DecodeError

    if isinstance(data, str):
        data = data.encode("latin-1")  # a Python 2 program has one string type
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"expected a serialized {kind}, got {type(data).__name__}")
    try:
        message = getattr(messages, kind).FromString(bytes(data))
    except (DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"the bytes are not a serialized {kind}: {error}") from None
    if missing := message.FindInitializationErrors():
        raise ValueError(f"the {kind} lacks its required fields: {', '.join(missing)}")
    return message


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
        return self._proto.SerializeToString()


class ModelConfig(_Wrapper):
    """The layers, parameters and evaluators of a config."""


class ParameterConfig(_Wrapper):
    """The size, initialisation and learning settings of one parameter."""


class OptimizationConfig(_Wrapper):
    """What `settings(...)` in a config gave."""

    @staticmethod
    def createFromProto(protoObj: Any) -> OptimizationConfig:
        return OptimizationConfig(copy_message("OptimizationConfig", protoObj))

    @staticmethod
    def createFromProtoString(str: bytes) -> OptimizationConfig:
        return OptimizationConfig(parse_message("OptimizationConfig", str))


class TrainerConfig(_Wrapper):
    """A whole parsed config."""

    @staticmethod
    def createFromProto(protoObj: Any) -> TrainerConfig:
        return TrainerConfig(copy_message("TrainerConfig", protoObj))

    @staticmethod
    def createFromProtoString(str: bytes) -> TrainerConfig:
        return TrainerConfig(parse_message("TrainerConfig", str))

    @staticmethod
    def createFromTrainerConfigFile(configPath: str | os.PathLike[str]) -> TrainerConfig:
        """Parse a config file, with the arguments of `--config_args`."""
        from paddle_compat import config, flags

        return TrainerConfig(config.parse_config(configPath, flags.get("config_args")))

    def getModelConfig(self) -> ModelConfig:
        return ModelConfig(self._proto.model_config)

    def getOptimizationConfig(self) -> OptimizationConfig:
        return OptimizationConfig(self._proto.opt_config)
