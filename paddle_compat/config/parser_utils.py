"""The names of `paddle.trainer_config_helpers.config_parser_utils`."""

from paddle_compat.config.builder import reset_ambient as reset_parser
from paddle_compat.config.parser import parse_config as parse_trainer_config
from paddle_compat.config.parser import parse_network_config, parse_optimizer_config

__all__ = ["parse_network_config", "parse_optimizer_config", "parse_trainer_config", "reset_parser"]
