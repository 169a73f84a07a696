"""Runs a config past its unsupported names, to find all of them at once."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from paddle_compat.config import language, messages, parser
from paddle_compat.config.builder import Builder
from paddle_compat.errors import UnsupportError


@dataclass
class Survey:
    # As far as the config got. Layers of the type `drafts.STAND_IN` hold others' places.
    config: messages.TrainerConfig
    # Each thing that is not supported, with the lines that use it in each file.
    unsupported: dict[str, dict[str, list[int]]]
    # What ended the config early, if anything did.
    stopped_by: Exception | None = None


def survey(path: str, config_args: str = "") -> Survey:
    """A mistake in the config raises, unless something unsupported may have caused it."""
    found: list[tuple[str, str, int]] = []
    builder = Builder(parser.parse_config_args(config_args), unsupported=found)
    stopped_by = None
    try:
        config = parser.run(path, builder)
    except Exception as error:
        if not found and not isinstance(error, UnsupportError):
            raise
        stopped_by = error
        config = builder.unchecked_trainer_config()
        found += _named_in(path)

    places: dict[str, dict[str, list[int]]] = {}
    for what, filename, line in sorted(set(found), key=lambda use: (*use[1:], use[0])):
        places.setdefault(what, {}).setdefault(filename, []).append(line)
    return Survey(config, places, stopped_by)


def _named_in(path: str) -> list[tuple[str, str, int]]:
    """The unsupported calls in a config's text, for the part of it that was never reached."""
    names = "|".join(entry.name for entry in language.entries() if not entry.supported)
    call = re.compile(rf"(?<![\w.])(?<!def )({names})\s*\(")
    # Only the ASCII names matter, so any encoding reads well enough as Latin-1.
    lines = Path(path).read_text("latin-1").split("\n")
    return [
        (name, path, number)
        for number, line in enumerate(lines, start=1)
        for name in call.findall(line.partition("#")[0])
    ]
