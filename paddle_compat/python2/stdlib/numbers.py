"""Modules about numbers. `random` draws the very numbers that Python 2 drew from a seed."""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Sequence
from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime.operators import scalar, to_float
from paddle_compat.python2.runtime.ordering import hash_of, iterable
from paddle_compat.python2.stdlib.wrapping import Function, Names, each

# `from math import *` must not put these in the place of NumPy's, or of the program's.
_NEWER_MATH = (
    *("cbrt", "comb", "dist", "exp2", "gcd", "inf", "isclose", "isfinite", "lcm", "log2", "nan"),
    *("nextafter", "perm", "prod", "remainder", "tau"),
)


def _on_scalars(function: Function) -> Function:
    def call(*args: Any) -> Any:
        try:
            return function(*args)
        except TypeError:
            return function(*map(scalar, args))

    return call


def _giving_float(function: Function) -> Function:
    def call(number: Any) -> float:
        number = to_float(number)
        return math.copysign(function(number), number) if math.isfinite(number) else number

    return call


@adapts("math")
def adapt_math(module: Any) -> Names:
    functions = (
        "acos asin atan atan2 cos exp fabs isinf isnan log log10 log1p pow sin sqrt tan tanh"
    )
    names = each(_on_scalars, math, functions) | each(_giving_float, math, "ceil floor")
    names["factorial"] = lambda n: math.factorial(int(n) if n == int(n) else n)
    public = [name for name in vars(math) if not name.startswith("_") and name not in _NEWER_MATH]
    return {**names, "__all__": public}


@adapts("fractions")
def adapt_fractions(fractions: Any) -> Names:
    return {"gcd": math.gcd}


@adapts("time")
def adapt_time(time: Any) -> Names:
    return {"clock": time.process_time}


def _whole(number: Any) -> int:
    if int(number) != number:
        raise ValueError("non-integer argument for randrange()")
    return int(number)


class _Draws:
    """The methods whose results changed, on a generator that did not."""

    random: Any
    getrandbits: Any

    def _below(self, count: int) -> int:
        if count < 2**53:
            return int(self.random() * count)
        bits = int(1.00001 + math.log(count - 1, 2))
        while (drawn := self.getrandbits(bits)) >= count:
            continue
        return int(drawn)

    def randrange(self, start: Any, stop: Any = None, step: Any = 1) -> int:
        start, stop = (0, start) if stop is None else (start, stop)
        start, stop, step = _whole(start), _whole(stop), _whole(step)
        count = -((start - stop) // step)
        if count <= 0:
            raise ValueError(f"empty range for randrange() ({start}, {stop}, {step})")
        return int(start + step * self._below(count))

    def randint(self, a: Any, b: Any) -> int:
        return self.randrange(a, b + 1)

    def choice(self, seq: Sequence[Any]) -> Any:
        return seq[int(self.random() * len(seq))]

    def shuffle(self, x: Any, random: Any = None) -> None:
        draw = random or self.random
        for last in range(len(x) - 1, 0, -1):
            other = int(draw() * (last + 1))
            x[last], x[other] = x[other], x[last]

    def sample(self, population: Any, k: int) -> list[Any]:
        if hasattr(population, "keys") or not hasattr(population, "__getitem__"):
            population, from_pool = list(iterable(population)), hasattr(population, "keys")
        else:
            from_pool = False
        count = len(population)
        if not 0 <= operator.index(k) <= count:
            raise ValueError("sample larger than population")
        set_size = 21 + (4 ** math.ceil(math.log(k * 3, 4)) if k > 5 else 0)
        if from_pool or count <= set_size:
            pool, chosen = list(population), []
            for left in range(count, count - k, -1):
                position = int(self.random() * left)
                chosen.append(pool[position])
                pool[position] = pool[left - 1]
            return chosen
        positions: dict[int, None] = {}
        while len(positions) < k:
            positions[int(self.random() * count)] = None
        return [population[position] for position in positions]


def _seed_of(value: Any) -> Any:
    return value if value is None or isinstance(value, int) else hash_of(value) % 2**64


class Random(_Draws, random.Random):  # type: ignore[misc]
    def seed(self, a: Any = None) -> None:  # type: ignore[override]
        super().seed(_seed_of(a))


@adapts("random")
def adapt_random(module: Any) -> Names:
    shared = _Draws()  # on the module's own generator, which the libraries share
    shared.random, shared.getrandbits = module.random, module.getrandbits
    names = each(lambda method: method, shared, "choice randint randrange sample shuffle")
    return dict(names, Random=Random, seed=lambda a=None: module.seed(_seed_of(a)))
