"""Providers by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from paddle_compat.providers._slots import DeviceName
from paddle_compat.providers.fastnet import _chunks
from paddle_compat.providers.fastnet._imagenet import ImageNetDataProvider
from paddle_compat.providers.fastnet._parallel import ParallelDataProvider

_classes: dict[str, Callable[..., Any]] = {
    "cifar10": _chunks.CifarDataProvider,
    "cropped-cifar10": _chunks.CroppedCifarDataProvider,
    "imagenet": ImageNetDataProvider,
    "intermediate": _chunks.IntermediateDataProvider,
    "memory": _chunks.MemoryDataProvider,
}


def register_data_provider(name: str, _class: Callable[..., Any]) -> None:
    """Make a provider available to `get_by_name`. A name can be registered only once."""
    if name in _classes:
        raise ValueError(f"a data provider named {name!r} is already registered")
    _classes[name] = _class


def get_by_name(name: str) -> Callable[..., ParallelDataProvider]:
    """`from_class` of the provider that is registered as `name`."""
    if name not in _classes:
        raise ValueError(f"unknown data provider {name!r}; there are {sorted(_classes)}")
    return from_class(_classes[name])


def from_class(dp_klass: Callable[..., Any]) -> Callable[..., ParallelDataProvider]:
    """A function that takes the arguments of `dp_klass` and `device`, and wraps the result."""

    def build(*args: Any, device: DeviceName = None, **kwargs: Any) -> ParallelDataProvider:
        return ParallelDataProvider(dp_klass(*args, **kwargs), device=device)

    return build
