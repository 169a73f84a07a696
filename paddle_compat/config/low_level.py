"""The names of `paddle.trainer.config_parser`."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from paddle_compat.config import language, messages
from paddle_compat.config.builder import current, reset_ambient
from paddle_compat.config.data_sources import create_data_config_proto
from paddle_compat.config.parser import (
    parse_config,
    parse_config_and_serialize,
    register_parse_config_hook,
)
from paddle_compat.config.sub_models import set_generator

_MESSAGES = (
    *("TrainerConfig", "ModelConfig", "LayerConfig", "ParameterConfig", "DataConfig"),
    *("LayerInputConfig", "ProjectionConfig", "OperatorConfig", "GeneratorConfig", "LinkConfig"),
    "ParameterUpdaterHookConfig",
)
_LOG_FORMAT = "[%(levelname)s %(asctime)s %(filename)s:%(lineno)s] %(message)s"


def config_assert(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


class _Declared(Mapping[str, Any]):
    """The layers or the parameters of whichever config is being parsed, by name."""

    def __init__(self, table: str) -> None:
        self._table = table

    def __getitem__(self, name: str) -> Any:
        return getattr(current(), self._table)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(getattr(current(), self._table))

    def __len__(self) -> int:
        return len(getattr(current(), self._table))


def _name_in_sub_model(name: str, submodel_name: str | None = None) -> str:
    return f"{name}@{submodel_name}" if submodel_name else current().full_name(name)


def _logger() -> logging.Logger:
    """The legacy logger, which prints from level INFO on."""
    logger = logging.getLogger("paddle")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
    if not logger.hasHandlers():
        logging.basicConfig(format=_LOG_FORMAT)
    return logger


_names = {
    **language.predefined(),
    "parse_config": parse_config,
    "parse_config_and_serialize": parse_config_and_serialize,
    "begin_parse": reset_ambient,
    "config_assert": config_assert,
    "create_data_config_proto": create_data_config_proto,
    "register_parse_config_hook": register_parse_config_hook,
    "RecurrentLayerGroupSetGenerator": set_generator,
    "update_g_config": lambda: current().trainer_config(),
    "g_layer_map": _Declared("layers"),
    "g_parameter_map": _Declared("parameters"),
    "MakeLayerNameInSubmodel": _name_in_sub_model,
    "GetLayerBaseName": lambda name: name.partition("@")[0],
    "gen_parameter_name": lambda layer_name, input_index: f"_{layer_name}.w{input_index}",
    "gen_bias_parameter_name": lambda layer_name: f"_{layer_name}.wbias",
    "default": lambda x, default_value: default_value if x is None else x,
    "type_of": type,
}
globals().update(_names)
__all__ = sorted([*_names, *_MESSAGES, "logger"])


def __getattr__(name: str) -> Any:
    # Logging is set up only for a program that asks for the logger.
    if name == "logger":
        return _logger()
    if name in _MESSAGES:
        return getattr(messages, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
