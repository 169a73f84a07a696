"""What each legacy `paddle.*` module stands for. Nothing is imported until a program asks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType


@dataclass(frozen=True)
class View:
    """A module that shows the public names of the module that `source` imports.

    `leaks` are modules that the legacy one imported and so handed on to `from ... import *`.
    """

    source: Callable[[], ModuleType] | None = None
    leaks: tuple[str, ...] = ()
    proto_file: str | None = None  # whose messages and constants it shows
    is_package: bool = False


def _helpers() -> ModuleType:
    from paddle_compat.config import helpers

    return helpers


def _messages() -> ModuleType:
    from paddle_compat.config import messages

    return messages


def _version() -> ModuleType:
    from paddle_compat.legacy import version

    return version


def _low_level() -> ModuleType:
    from paddle_compat.config import low_level

    return low_level


def _recurrent_units() -> ModuleType:
    from paddle_compat.config import recurrent_units

    return recurrent_units


def _extension() -> ModuleType:
    from paddle_compat.config.raw import extension

    return extension


def _py_data_provider2() -> ModuleType:
    from paddle_compat.feeding.provider import py_data_provider2

    return py_data_provider2


def _wrapper() -> ModuleType:
    from paddle_compat.feeding.provider import wrapper

    return wrapper


def _layer_math() -> ModuleType:
    from paddle_compat.config import layer_math

    return layer_math


def _parser_utils() -> ModuleType:
    from paddle_compat.config import parser_utils

    return parser_utils


_HELPER_MODULES = (
    "activations",
    "attrs",
    "data_sources",
    "default_decorators",
    "evaluators",
    "layers",
    "networks",
    "optimizers",
    "poolings",
    "utils",
)
_PROTO_FILES = ("DataConfig", "ModelConfig", "ParameterConfig", "TrainerConfig")

VIEWS: dict[str, View] = {
    "paddle": View(_version, is_package=True),
    "paddle.version": View(_version),
    "paddle.proto": View(_messages, is_package=True),
    **{f"paddle.proto.{name}_pb2": View(_messages, proto_file=name) for name in _PROTO_FILES},
    "paddle.proto.DataFormat_pb2": View(_messages, proto_file="DataSample"),
    "paddle.trainer": View(is_package=True),
    "paddle.trainer.config_parser": View(
        _low_level,
        leaks=("copy", "logging", "math", "os", "shutil", "sys", "traceback"),
    ),
    "paddle.trainer.config_parser_extension": View(_extension),
    "paddle.trainer.recurrent_units": View(_recurrent_units),
    "paddle.trainer.PyDataProvider2": View(
        _py_data_provider2,
        leaks=("cPickle", "collections", "functools", "itertools", "logging"),
    ),
    "paddle.trainer.PyDataProviderWrapper": View(_wrapper),
    "paddle.trainer_config_helpers": View(_helpers, is_package=True),
    **{f"paddle.trainer_config_helpers.{name}": View(_helpers) for name in _HELPER_MODULES},
    "paddle.trainer_config_helpers.layer_math": View(_layer_math),
    "paddle.trainer_config_helpers.math": View(_layer_math),
    "paddle.trainer_config_helpers.config_parser_utils": View(_parser_utils),
}

# `paddle.v2.X` is the very module `paddle_compat.legacy.v2.X`, so that a program can set its
# variables.
MIRRORED = ("paddle.v2", "paddle.utils")

_SERVER = "it belongs to the parameter servers, whose work MPI does here"

# Legacy modules that can be imported, as programs often do in vain, but whose names raise.
NOT_BUILT = {
    "paddle.proto.OptimizerConfig_pb2": _SERVER,
    "paddle.proto.ParameterServerConfig_pb2": _SERVER,
    "paddle.proto.ParameterService_pb2": _SERVER,
    "paddle.utils.torch2paddle": "it reads the files of Lua Torch",
    "paddle.v2.fluid": "Fluid is another framework, which became PaddlePaddle 1.0",
    "paddle.v2.master": "it is the client of a cluster's task server; use MPI or Feeder(shard=...)",
}


def why_not_built(name: str) -> str | None:
    """Also for what lies inside such a module."""
    return NOT_BUILT.get(".".join(name.split(".")[:3]))
