"""Heaps and sorted lists of values that only Python 2 could order, such as `(score, a_dict)`."""

from __future__ import annotations

from typing import Any

from paddle_compat.python2.adapting import adapts
from paddle_compat.python2.runtime.operators import by_comparison, less
from paddle_compat.python2.runtime.ordering import iterable
from paddle_compat.python2.stdlib.wrapping import Function, Names, each


def _rise(heap: list[Any], item: Any, place: int, top: int = 0) -> None:
    while place > top and less(item, heap[parent := (place - 1) // 2]):
        heap[place], place = heap[parent], parent
    heap[place] = item


def _sink(heap: list[Any], item: Any, top: int) -> None:
    """Down to a leaf and up again, which decides where Python put equal items."""
    place = top
    while (child := 2 * place + 1) < len(heap):
        child += child + 1 < len(heap) and not less(heap[child], heap[child + 1])
        heap[place], place = heap[child], child
    _rise(heap, item, place, top)


def heappush(heap: list[Any], item: Any) -> None:
    heap.append(item)
    _rise(heap, item, len(heap) - 1)


def heapreplace(heap: list[Any], item: Any) -> Any:
    smallest = heap[0]
    _sink(heap, item, 0)
    return smallest


def heappop(heap: list[Any]) -> Any:
    last = heap.pop()
    return heapreplace(heap, last) if heap else last


def heappushpop(heap: list[Any], item: Any) -> Any:
    return heapreplace(heap, item) if heap and less(heap[0], item) else item


def heapify(heap: list[Any]) -> None:
    for top in reversed(range(len(heap) // 2)):
        _sink(heap, heap[top], top)


def _selecting(select: Function) -> Function:
    def call(n: int, values: Any, key: Any = None) -> Any:
        items = list(iterable(values))
        try:
            return select(n, items, key)
        except TypeError:
            return select(n, items, lambda item: by_comparison(key(item) if key else item))

    return call


@adapts("heapq")
def adapt_heapq(heapq: Any) -> Names:
    functions = (heapify, heappop, heappush, heappushpop, heapreplace)
    return each(_selecting, heapq, "nlargest nsmallest") | {f.__name__: f for f in functions}


def _searching(search: Function) -> Function:
    def call(a: Any, x: Any, lo: int = 0, hi: int | None = None) -> Any:
        try:
            return search(a, x, lo, hi)
        except TypeError:
            sought = x if search.__name__.startswith("insort") else by_comparison(x)
            return search(a, sought, lo, hi, key=by_comparison)

    return call


@adapts("bisect")
def adapt_bisect(bisect: Any) -> Names:
    return each(
        _searching, bisect, "bisect bisect_left bisect_right insort insort_left insort_right"
    )


@adapts("Queue")
def adapt_queue(queue: Any) -> Names:
    class PriorityQueue(queue.PriorityQueue):
        def _put(self, item: Any) -> None:
            heappush(self.queue, item)

        def _get(self) -> Any:
            return heappop(self.queue)

    return {"PriorityQueue": PriorityQueue}
