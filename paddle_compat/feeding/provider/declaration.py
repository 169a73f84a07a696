"""The `@provider` decorator: a generator over one file, with the options of its data source."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from paddle_compat.feeding.schema import InputTypes, Schema

if TYPE_CHECKING:
    import logging

Generate = Callable[[Any, Any], Iterable[Any]]

_SHUFFLE_WORDS = {"t": True, "true": True, "on": True, "f": False, "false": False, "off": False}


class CacheType:
    """Whether a `@provider` reads its files in every pass, or keeps the first pass in memory."""

    NO_CACHE = 0
    CACHE_PASS_IN_MEM = 1


class Provider:
    """A provider with its files. It is also the `settings` that `init_hook` and the generator get.

    The hook may set any attribute, the options among them.
    """

    should_shuffle: Any = None
    pool_size: Any = -1
    min_pool_size: Any = -1
    can_over_batch_size: Any = True
    calc_batch_size: Any = None
    cache: Any = CacheType.NO_CACHE
    check: Any = False
    check_fail_continue: Any = False
    input_types: Any = None
    slots: Any = None

    def __init__(self, file_list: Any, generate: Generate, is_train: bool) -> None:
        is_one_file = isinstance(file_list, str | bytes | os.PathLike)
        self._files = (file_list,) if is_one_file else tuple(file_list)
        self.file_list = list(self._files)  # the hook's to change; it never decided what is read
        self.logger = _logger()
        self.generator = generate
        self._is_train = is_train

    def _settle(self, input_types: InputTypes | None, input_order: Sequence[str] | None) -> None:
        """Fixes the slots, after the hook has had its say."""
        if input_types is None:
            raise ValueError(
                f"the provider {type(self).__name__!r} has no input types: pass input_types to "
                "@provider, or set settings.input_types in init_hook"
            )
        if isinstance(input_types, Mapping) and input_order is not None:
            input_types = self._ordered(input_types, input_order)
        self._schema = Schema(input_types)
        self._generate: Generate = self.generator
        self.slots = list(self._schema.types)
        self.should_shuffle = _read_should_shuffle(self.should_shuffle)
        self.generator = _as_lists

    def _ordered(self, named: Mapping[Any, Any], input_order: Sequence[str]) -> dict[str, Any]:
        for name in input_order:
            if name not in named:
                raise ValueError(
                    f"the provider {type(self).__name__!r} has no input type for the data layer "
                    f"{name!r}; it has {', '.join(map(repr, named))}"
                )
        return {name: named[name] for name in input_order}


def provider(
    input_types: InputTypes | None = None,
    should_shuffle: bool | None = None,
    pool_size: int = -1,
    min_pool_size: int = -1,
    can_over_batch_size: bool = True,
    calc_batch_size: Callable[[Any], int] | None = None,
    cache: int = CacheType.NO_CACHE,
    check: bool = False,
    check_fail_continue: bool = False,
    init_hook: Callable[..., Any] | None = None,
    **older: Any,
) -> Callable[[Generate], type[Any]]:
    """Turns `generate(settings, file_name)` into a class; call that with a list of files.

    Args:
        input_types: A list, or a dict by the names of the data layers. `init_hook` may set
            `settings.input_types` instead.
        should_shuffle: None shuffles for training and not for testing.
        pool_size: The size of the shuffle buffer. Without one, the whole pass is shuffled, up to
            1 GiB or 2,000,000 samples.
        min_pool_size: Without a `pool_size`, the buffer grows to this size even past that bound.
        can_over_batch_size: Whether the sample that takes a batch past its size still joins it.
        calc_batch_size: How much a sample, as a list of its fields, counts towards a batch.
        cache: With `CacheType.CACHE_PASS_IN_MEM`, the files are read only once.
        check: Also refuse ids outside their range, extra fields and repeated sparse columns.
        check_fail_continue: With `check`, skip a bad sample with a warning.
        init_hook: Called as `init_hook(settings, file_list=..., is_train=..., **args)`.
    """
    if callable(input_types):
        raise TypeError("@provider needs its brackets, as in @provider(input_types=[...])")
    older_types = older.pop("slots", None)
    if older:
        # The legacy decorator took any keyword, and programs pass some that never did anything.
        warnings.warn(f"@provider has no option {', '.join(older)}; it has no effect", stacklevel=2)
    options = {
        "should_shuffle": should_shuffle,
        "pool_size": pool_size,
        "min_pool_size": min_pool_size,
        "can_over_batch_size": can_over_batch_size,
        "calc_batch_size": calc_batch_size,
        "cache": cache,
        "check": check,
        "check_fail_continue": check_fail_continue,
    }

    def decorate(generate: Generate) -> type[Any]:
        class Decorated(Provider):
            def __init__(self, file_list: Any, **args: Any) -> None:
                super().__init__(file_list, generate, args.setdefault("is_train", True))
                vars(self).update(options)
                self.input_order = args.setdefault("input_order", None)
                if init_hook is not None:
                    init_hook(self, file_list=self.file_list, **args)
                choices = (self.input_types, input_types, older_types, self.slots)
                chosen = next((each for each in choices if each is not None), None)
                self._settle(chosen, self.input_order)

        return named_after(generate, Decorated)

    return decorate


def named_after(generate: Generate, decorated: type[Provider]) -> type[Provider]:
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
        if hasattr(generate, attribute):
            setattr(decorated, attribute, getattr(generate, attribute))
    return decorated


def _as_lists(settings: Provider, file_name: Any) -> Iterator[Any]:
    """`settings.generator`: the samples of one file, with their fields in the order of `slots`."""
    names = settings._schema.names
    for sample in settings._generate(settings, file_name):
        if isinstance(sample, Mapping) and names:
            yield [sample.get(name) for name in names]
        else:
            yield [sample] if len(settings.slots) == 1 else sample


def _read_should_shuffle(value: Any) -> bool | None:
    if value is None:
        return None
    if isinstance(value, str) and value.lower() in _SHUFFLE_WORDS:
        return _SHUFFLE_WORDS[value.lower()]
    if value in (0, 1):
        return bool(value)
    warnings.warn(
        f"should_shuffle={value!r} is neither true nor false, so only training data is shuffled",
        stacklevel=4,
    )
    return None


def _logger() -> logging.Logger:
    import logging

    logger = logging.getLogger("paddle_compat.provider")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        form = "[%(levelname)s %(asctime)s %(filename)s:%(lineno)s] %(message)s"
        handler.setFormatter(logging.Formatter(form))
        logger.addHandler(handler)
    return logger
