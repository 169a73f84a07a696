"""What Python 2 meaning costs: typical provider code, translated and as plain Python 3."""

from __future__ import annotations

import functools
import random
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Ratio, best_rates
from paddle_compat.python2 import stdlib  # noqa: F401
from paddle_compat.python2.scope import BUILTINS
from paddle_compat.python2.translate.compiler import compile_source

LINES = 2000

# Valid in both languages, with the same results.
PROVIDERS = b"""
def words(path, vocabulary):
    with open(path) as lines:
        for line in lines:
            label, text = line.strip().split("\\t")
            ids = [vocabulary.get(word, 0) for word in text.split()]
            if len(ids) > 0:
                yield ids, int(label)

def numbers(path, vocabulary):
    with open(path) as lines:
        for line in lines:
            fields = line.split()
            yield [float(field) / 255.0 for field in fields[1:]], int(fields[0])
"""


def _drain(provider: Callable[..., Iterator[Any]], *arguments: Any) -> None:
    for _ in provider(*arguments):
        continue


def run() -> Iterator[Ratio]:
    translated: dict[str, Any] = {"__builtins__": BUILTINS}
    plain: dict[str, Any] = {}
    exec(compile_source(PROVIDERS, "providers.py"), translated)
    exec(PROVIDERS, plain)
    vocabulary = {str(number): number for number in range(256)}
    rng = random.Random(0)
    rows = (" ".join(rng.choices(list(vocabulary), k=50)) for _ in range(LINES))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "samples.txt")
        path.write_text("".join(f"1\t{row}\n" for row in rows))
        for name in ("words", "numbers"):
            jobs = {
                kind: functools.partial(_drain, namespace[name], path, vocabulary)
                for kind, namespace in (("translated", translated), ("plain", plain))
            }
            rates = best_rates(jobs, LINES)
            yield Ratio(f"Python 2 provider of {name}", "Python 3", *rates.values())
