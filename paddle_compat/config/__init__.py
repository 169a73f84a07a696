"""The config language, and the protobuf messages that it builds."""

from paddle_compat.config.parser import (
    parse_config,
    parse_config_and_serialize,
    parse_network_config,
    parse_optimizer_config,
)

__all__ = [
    "parse_config",
    "parse_config_and_serialize",
    "parse_network_config",
    "parse_optimizer_config",
]
