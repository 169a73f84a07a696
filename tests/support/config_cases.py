"""Configs that use every supported name, with the messages that the legacy parser gave for them."""

import base64
import json
import zlib
from pathlib import Path

from paddle_compat.config import helpers, low_level, messages, parse_config

_FILE = Path(__file__).parent.parent / "config" / "legacy_messages.json"
CASES = json.loads(_FILE.read_text())


def parse_lines(*lines, args=""):
    """Parse config text, with the legacy star import already made."""
    names = {name: getattr(helpers, name) for name in helpers.__all__}
    names.update({name: getattr(low_level, name) for name in low_level.__all__ if name != "logger"})
    code = compile("\n".join(lines), "case.py", "exec")
    return parse_config(lambda: exec(code, names), args)


def legacy_message(name):
    stored = zlib.decompress(base64.b64decode(CASES[name]["trainer_config"]))
    return messages.TrainerConfig.FromString(stored)
