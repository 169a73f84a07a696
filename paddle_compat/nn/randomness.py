"""Random numbers that follow `--seed`: a run repeats exactly unless the seed is 0."""

from __future__ import annotations

import functools
import secrets

import numpy as np

from paddle_compat import flags


@functools.lru_cache(maxsize=1)
def _source(seed_flag: int, initialisation: int) -> tuple[int, np.random.Generator]:
    """Each call of `initPaddle` starts the numbers anew."""
    seed = seed_flag % 2**32 if seed_flag else secrets.randbits(32)
    return seed, np.random.default_rng(seed)


def current_seed() -> int:
    return _source(flags.get("seed"), flags.initialisations())[0]


def generator() -> np.random.Generator:
    """The one stream that all parameters draw from, so two machines start differently."""
    return _source(flags.get("seed"), flags.initialisations())[1]
