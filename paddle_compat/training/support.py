"""Lists what in a config the trainer would refuse."""

from __future__ import annotations

from typing import Any

from paddle_compat.errors import UnsupportError
from paddle_compat.training.optim.rule import check_attributes
from paddle_compat.training.updates import check_settings


def unsupported_parts(config: Any) -> list[str]:
    """Of a `TrainerConfig`'s settings and parameter attributes."""
    checks = [(check_settings, config.opt_config)]
    checks += [(check_attributes, p) for p in config.model_config.parameters if not p.is_static]
    parts = []
    for check, message in checks:
        try:
            check(message)
        except (UnsupportError, ValueError) as error:
            parts.append(str(error))
    return parts
