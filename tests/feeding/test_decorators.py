import itertools
import random
import time

import numpy as np
import pytest

from paddle_compat.feeding import decorators as d
from support.feeding import feeding_threads


def upto(count):
    return lambda: range(count)


def reusing():
    array = np.zeros(1)
    for array[0] in range(6):
        yield array


HOLDING_BACK = [
    lambda reader: d.buffered(reader, 3),
    lambda reader: d.buffered(reader, 0),
    lambda reader: d.xmap_readers(lambda item: item, reader, 2, 4),
]


def test_the_plain_decorators():
    assert list(d.map_readers(pow, upto(4), lambda: [2, 2, 2])()) == [0, 1, 4]
    assert list(d.chain(upto(2), upto(0), upto(3))()) == [0, 1, 0, 1, 2]
    assert list(d.firstn(itertools.count, 3)()) == [0, 1, 2]
    assert list(d.batch(upto(5), 2)()) == [[0, 1], [2, 3], [4]]
    assert list(d.batch(upto(5), 2, drop_last=True)()) == [[0, 1], [2, 3]]
    assert list(d.batch(upto(0), 2)()) == []


def test_a_negative_count_sets_no_limit():
    for reader in (d.firstn(upto(4), -1), d.firstn(upto(4), None), d.buffered(upto(4), -1)):
        assert list(reader()) == [0, 1, 2, 3]
    assert list(d.firstn(upto(4), 0)()) == []


def test_compose():
    pairs = d.compose(lambda: [(1, 2)], lambda: [None], lambda: [[4, 5]])
    assert list(pairs()) == [(1, 2, None, [4, 5])]
    assert list(d.compose(upto(3), upto(2), check_alignment=False)()) == [(0, 0), (1, 1)]
    with pytest.raises(d.ComposeNotAligned, match="reader 1 ended after 2 items"):
        list(d.compose(upto(3), upto(2))())


def test_shuffle_gives_the_order_of_python_2():
    random.seed(1)
    assert list(d.shuffle(upto(10), 6)()) == [1, 2, 5, 3, 4, 0, 6, 8, 9, 7]


@pytest.mark.parametrize("decorate", [*HOLDING_BACK, lambda reader: d.shuffle(reader, 4)])
def test_what_is_held_back_is_copied(decorate):
    assert sorted(item[0] for item in list(decorate(reusing)())) == list(range(6))


def test_a_batch_copies_arrays_but_not_other_objects():
    marker = object()
    [batch] = d.batch(lambda: ((array, marker) for array in reusing()), 9)()
    assert [(array[0], other) for array, other in batch] == [(i, marker) for i in range(6)]


def test_xmap_keeps_the_order():
    def slow(item):
        time.sleep(0.003 * (item % 3))
        return -item

    assert list(d.xmap_readers(slow, upto(12), 4, 2, order=True)()) == [-i for i in range(12)]
    with pytest.raises(ZeroDivisionError):
        list(d.xmap_readers(lambda item: 1 / item, upto(3), 2, 2)())


@pytest.mark.parametrize("decorate", HOLDING_BACK)
def test_an_error_arrives_in_order_and_no_thread_stays(decorate):
    def failing():
        yield from range(3)
        raise OSError("lost")

    seen = []
    with pytest.raises(OSError, match="lost"):
        seen.extend(decorate(failing)())
    assert seen == [0, 1, 2]
    assert list(d.firstn(decorate(itertools.count), 2)()) == [0, 1]
    assert not feeding_threads()


def test_bad_arguments():
    with pytest.raises(TypeError, match="without calling it"):
        d.shuffle(reusing(), 3)
    with pytest.raises(ValueError, match="batch_size must be at least 1"):
        d.batch(reusing, 0)
