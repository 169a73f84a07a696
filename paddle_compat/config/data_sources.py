"""Where the trainer command finds its samples."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from paddle_compat.config import messages
from paddle_compat.config.builder import current
from paddle_compat.config.registry import register
from paddle_compat.config.values import fill

FileList = str | Sequence[str] | None

# A pickle is bytes and `load_data_args` is text. Latin-1 maps each byte to one character.
_PICKLE_AS_TEXT = "latin-1"


def provider_arguments(data_config: messages.DataConfig) -> dict[str, Any]:
    """The `args` of `define_py_data_sources2`: the keywords of the provider's `init_hook`."""
    if not data_config.load_data_args:
        return {}
    stored = data_config.load_data_args.encode(_PICKLE_AS_TEXT, errors="replace")
    try:
        arguments = pickle.loads(stored, encoding=_PICKLE_AS_TEXT)
    except Exception as error:  # unpickling plain text can raise nearly anything
        raise ValueError(
            f"a provider's args must be a dict, not {data_config.load_data_args[:60]!r}"
        ) from error
    if not isinstance(arguments, dict):
        raise ValueError(f"a provider's args must be a dict, not a {type(arguments).__name__}")
    return arguments


def _data_config(source_type: str | None, **fields: Any) -> messages.DataConfig:
    common: dict[str, Any] = {"async_load_data": False, "data_ratio": 1, "is_main_data": True}
    common["usage_ratio"] = current().usage_ratio
    for name in fields:
        if name not in messages.DataConfig.DESCRIPTOR.fields_by_name:
            raise TypeError(f"a data source has no option named {name!r}")
    config = fill(fill(messages.DataConfig(type=source_type), **common), **fields)
    if not 0 <= config.usage_ratio <= 1:
        raise ValueError(f"usage_ratio must be from 0 to 1, not {config.usage_ratio}")
    return config


def create_data_config_proto(**options: Any) -> messages.DataConfig:
    """A source that has only the options common to all types, for a program to fill in."""
    return _data_config(None, **options)


@register("low-level call")
def PyData(
    files: str | None = None,
    type: str | None = None,
    file_group_queue_capacity: int | None = None,
    load_data_module: str | None = None,
    load_data_object: str | None = None,
    load_data_args: str = "",
    load_file_count: int | None = None,
    constant_slots: Sequence[float] | None = None,
    load_thread_num: int | None = None,
    **options: Any,
) -> messages.DataConfig:
    """A source that calls a provider of the first generation (`PyDataProviderWrapper`)."""
    if load_data_module is None or load_data_object is None:
        raise ValueError("PyData needs a load_data_module and a load_data_object")
    return _data_config(
        "py",
        files=files or "",
        load_data_module=load_data_module,
        load_data_object=load_data_object,
        load_data_args=load_data_args,
        constant_slots=constant_slots,
        file_group_conf=_file_group(file_group_queue_capacity, load_file_count, load_thread_num),
        **options,
    )


@register("low-level call")
def SimpleData(
    files: str | None = None,
    feat_dim: int | None = None,
    context_len: int | None = None,
    buffer_capacity: int | None = None,
    **options: Any,
) -> messages.DataConfig:
    """A source of text files with a label and `feat_dim` numbers on each line."""
    sizes = {"feat_dim": feat_dim, "context_len": context_len}
    capacity = buffer_capacity or None
    return _data_config("simple", files=files, **sizes, buffer_capacity=capacity, **options)


@register("low-level call")
def MultiData(sub_data: Sequence[messages.DataConfig] = ()) -> messages.DataConfig:
    """Several sources at once. Each fills its own slots, with its `data_ratio` of a batch.

    A training pass ends with the first source that `is_main_data`; the others start again.
    """
    if not all(isinstance(source, messages.DataConfig) for source in sub_data):
        raise TypeError(f"MultiData needs a list of data sources, not {sub_data!r}")
    return messages.DataConfig(type="multi", sub_data_configs=sub_data)


@register("low-level call")
def Data(type: str, files: str | None = None, **options: Any) -> messages.DataConfig:
    """A source of any type. `options` are fields of `DataConfig`."""
    return _data_config(type, files=files, **options)


@register("low-level call")
def ProtoData(
    files: str | None = None,
    type: str | None = None,
    file_group_queue_capacity: int | None = None,
    load_file_count: int | None = None,
    constant_slots: Sequence[float] | None = None,
    load_thread_num: int | None = None,
    **options: Any,
) -> messages.DataConfig:
    """A source that release 0.11 no longer reads. It parses, so that the network can be used."""
    group = _file_group(file_group_queue_capacity, load_file_count, load_thread_num)
    options.update(constant_slots=constant_slots, file_group_conf=group)
    return _data_config(type or "proto", files=files, **options)


def _file_group(capacity: int | None, files: int | None, threads: int | None) -> dict[str, Any]:
    return {"queue_capacity": capacity, "load_file_count": files, "load_thread_num": threads}


@register("low-level call")
def TrainData(data_config: messages.DataConfig, async_load_data: bool | None = None) -> None:
    _use_source("data_config", data_config, for_test=False, async_load_data=async_load_data)


@register("low-level call")
def TestData(data_config: messages.DataConfig, async_load_data: bool | None = None) -> None:
    _use_source("test_data_config", data_config, for_test=True, async_load_data=async_load_data)


def _use_source(role: str, data_config: messages.DataConfig, **fields: Any) -> None:
    target = getattr(current().trainer, role)
    if target.HasField("type"):
        raise ValueError(f"the {'test' if fields['for_test'] else 'training'} data is given twice")
    target.MergeFrom(data_config)
    fill(target, **fields)


@register("declaration")
def define_py_data_sources2(
    train_list: FileList, test_list: FileList, module: Any, obj: Any, args: Any = None
) -> None:
    """Read samples from the `@provider` function `obj` of `module`.

    `train_list` and `test_list` name text files that list the data files; either may be None.
    `args` holds keywords for the provider's `init_hook`. `module`, `obj` and `args` may each be
    a pair: one for training, one for testing.
    """

    def source(**fields: Any) -> messages.DataConfig:
        return _data_config("py2", **fields)

    define_py_data_sources(train_list, test_list, module, obj, args, data_cls=source)


@register("declaration")
def define_py_data_sources(
    train_list: FileList,
    test_list: FileList,
    module: Any,
    obj: Any,
    args: Any = None,
    train_async: bool = False,
    data_cls: Callable[..., messages.DataConfig] = PyData,
) -> None:
    """`define_py_data_sources2`, for a provider of the first generation."""
    if train_list is None and test_list is None:
        raise ValueError("a data source needs a train_list or a test_list")
    if module is None or obj is None:
        raise ValueError("a data source needs the provider's module and its name (obj)")
    roles = [(TrainData, train_list, "train.list"), (TestData, test_list, "test.list")]
    for index, (use, files, list_name) in enumerate(roles):
        if files is not None:
            source = data_cls(
                files=_list_file(files, list_name),
                load_data_module=_own_part(module, index),
                load_data_object=_own_part(obj, index),
                load_data_args=_as_text(_own_part(args, index)),
                async_load_data=train_async and use is TrainData,
            )
            use(source)


def _own_part(value: Any, index: int) -> Any:
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return value[index] if is_pair else value


def _as_text(args: Any) -> str:
    if args is None or isinstance(args, str):
        return args or ""
    return pickle.dumps(args, protocol=0).decode(_PICKLE_AS_TEXT)


def _list_file(files: str | Sequence[str], list_name: str) -> str:
    """The message holds a list file's name, so a list of data files is written to one."""
    if not isinstance(files, list | tuple):
        return str(files)
    if current().unsupported is None:  # a survey changes no file
        Path(list_name).write_text("".join(f"{str(name).rstrip()}\n" for name in files), "utf-8")
    return list_name
