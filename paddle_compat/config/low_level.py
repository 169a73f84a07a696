"""The names of `paddle.trainer.config_parser`."""

import logging
from typing import Any

from paddle_compat.config import language, messages
from paddle_compat.config.builder import reset_ambient
from paddle_compat.config.parser import parse_config, parse_config_and_serialize

_MESSAGES = ("TrainerConfig", "ModelConfig", "LayerConfig", "ParameterConfig", "DataConfig")
_LOG_FORMAT = "[%(levelname)s %(asctime)s %(filename)s:%(lineno)s] %(message)s"


def config_assert(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def _logger() -> logging.Logger:
    """The legacy logger, which prints from level INFO on."""
    logger = logging.getLogger("paddle")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
    if not logger.hasHandlers():
        logging.basicConfig(format=_LOG_FORMAT)
    return logger


_names = {
    **language.names("statement", "low-level call"),
    "parse_config": parse_config,
    "parse_config_and_serialize": parse_config_and_serialize,
    "begin_parse": reset_ambient,
    "config_assert": config_assert,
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
