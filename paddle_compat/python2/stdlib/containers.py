"""Modules about containers and iteration."""

from __future__ import annotations

import collections.abc
from itertools import chain
from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.namespace import PLAIN_BUILTINS, BaseString, Unicode
from paddle_compat.python2.runtime import operators, printing
from paddle_compat.python2.runtime.files import File
from paddle_compat.python2.runtime.ordering import copy_of, iterable
from paddle_compat.python2.runtime.sets import FrozenSet, Set
from paddle_compat.python2.stdlib.wrapping import Function, Names, each


def _in_order(function: Function) -> Function:
    return lambda *args, **kwargs: function(*map(iterable, args), **kwargs)


@adapts("collections")
def adapt_collections(module: Any) -> Names:
    return {
        name: getattr(collections.abc, name)
        for name in collections.abc.__all__
        if name != "ByteString"
    }


@adapts("copy")
def adapt_copy(copy: Any) -> Names:
    return {"copy": lambda x: copy_of(x) if type(x) is dict else copy.copy(x)}


@adapts("functools")
def adapt_functools(module: Any) -> Names:
    return {"reduce": PLAIN_BUILTINS["reduce"]}


class Chain(chain[Any]):
    def __new__(cls, *iterables: Any) -> Any:
        return cls.from_iterable(iterables)

    @classmethod
    def from_iterable(cls, iterables: Any, /) -> Any:
        return super().from_iterable(map(iterable, iterable(iterables)))


@adapts("itertools")
def adapt_itertools(itertools: Any) -> Names:
    def imap(function: Any, *sequences: Any) -> Any:
        function = printing.to_str if function is str else function
        return map(function or (lambda *row: row), *map(iterable, sequences))

    return dict(
        each(_in_order, itertools, "combinations combinations_with_replacement compress cycle"),
        **each(_in_order, itertools, "dropwhile groupby islice permutations product takewhile tee"),
        chain=Chain,
        ifilter=_in_order(filter),
        ifilterfalse=_in_order(itertools.filterfalse),
        imap=imap,
        izip=_in_order(zip),
        izip_longest=_in_order(itertools.zip_longest),
    )


@adapts("operator")
def adapt_operator(operator: Any) -> Names:
    return {
        "div": operators.divide,
        "idiv": operators.divide_in_place,
        "isCallable": callable,
        "isMappingType": lambda value: isinstance(value, collections.abc.Mapping),
        "isNumberType": lambda value: hasattr(value, "__float__"),
        "isSequenceType": lambda value: (
            hasattr(value, "__getitem__") and not hasattr(value, "keys")
        ),
    }


@adapts("sets")
def adapt_sets(module: Any) -> Names:
    return {"Set": Set, "ImmutableSet": FrozenSet, "__all__": ["Set", "ImmutableSet"]}


@adapts("UserDict")
def adapt_userdict(module: Any) -> Names:
    class DictMixin(collections.abc.MutableMapping[Any, Any]):
        def __iter__(self) -> Any:
            return iter(self.keys())

        def __len__(self) -> int:
            return len(self.keys())

    return {"DictMixin": DictMixin, "IterableUserDict": module.UserDict}


@adapts("new")
def adapt_new(types: Any) -> Names:
    def instancemethod(function: Any, instance: Any, kind: Any = None) -> Any:
        return function if instance is None else types.MethodType(function, instance)

    return {
        "classobj": type,
        "function": types.FunctionType,
        "instancemethod": instancemethod,
        "module": types.ModuleType,
    }


@adapts("types")
def adapt_types(types: Any) -> Names:
    kinds = {
        "Boolean": bool,
        "Class": type,
        "Complex": complex,
        "Dict": dict,
        "Dictionary": dict,
        "File": File,
    }
    kinds.update(Float=float, Int=int, List=list, Long=int, Object=object, Slice=slice, String=str)
    kinds.update(Tuple=tuple, Type=type, Unicode=Unicode, XRange=range)

    return dict(
        {f"{name}Type": kind for name, kind in kinds.items()},
        StringTypes=(str, Unicode, BaseString),
        UnboundMethodType=types.FunctionType,
    )
