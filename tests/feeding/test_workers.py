"""`map` in this process and in workers."""

import gc
import os
import random
import signal
import threading
import time
import traceback
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Feeder, SampleError, WorkerError
from support.feeding import (
    IDS,
    eventually,
    flat_ids,
    id_batches,
    ids,
    is_running,
    read_slot,
    run_program,
    start_program,
)

pytestmark = pytest.mark.subprocess
ANY_ID = pc.integer_value(2**31)


def own_pid(item):
    return (os.getpid(),)


def shared_blocks():
    return Path("/proc/self/maps").read_text().count("paddle-compat batch")


def test_r23_order_and_random_numbers_do_not_depend_on_the_workers():
    offset = 100

    def augment(item):
        time.sleep(0.002 * (item % 3))
        draws = random.randrange(10**9), np.random.randint(10**9), pc.item_rng().integers(10**9)
        return item + offset, *draws

    def two_passes(**options):
        with Feeder(
            range(12), [ANY_ID] * 4, 5, map=augment, shuffle=6, seed=3, **options
        ) as feeder:
            batches = [*feeder, *feeder]
        return [[each for batch in batches for each in ids(batch, slot)] for slot in range(4)]

    state = random.getstate()
    expected = two_passes()
    assert random.getstate() == state
    assert sorted(expected[0][:12]) == sorted(expected[0][12:]) == list(range(100, 112))
    assert len({draw for draws in expected[1:] for draw in draws}) == 72
    assert two_passes(workers=1) == two_passes(workers=2, prefetch=2) == expected
    assert two_passes(prefetch=2) == expected


def test_a_prefetching_map_that_draws_nothing_leaves_the_loops_numbers_alone():
    def slow(item):
        time.sleep(0.003)
        return (item,)

    def draw():
        time.sleep(0.001)
        return random.random()

    random.seed(5)
    drawn = [draw() for _ in Feeder(range(8), IDS, 1, map=slow, seed=1, prefetch=2)]
    random.seed(5)
    assert drawn == [random.random() for _ in range(8)]


def test_item_rng_does_not_depend_on_batches_shards_or_threads():
    def draw(item):
        return ((pc.item_rng().integers(10**6) - pc.item_rng().integers(10**6)) % 10**6,)

    whole = flat_ids(Feeder(range(9), IDS, 2, map=draw, seed=1))
    assert len(set(whole)) == 9
    part = Feeder(range(9), IDS, 5, map=draw, seed=1, shard=(1, 2), prefetch=1)
    assert flat_ids(part) == whole[1::2]
    with pytest.raises(RuntimeError, match="inside the `map`"):
        pc.item_rng()


def test_workers_last_across_passes_and_end_with_the_feeder():
    feeder = Feeder(range(40), [ANY_ID], 2, map=own_pid, workers=2)
    workers = set(flat_ids(feeder))
    assert len(workers - {os.getpid()}) == 2
    for _ in feeder:
        break
    assert set(flat_ids(feeder)) == workers
    del feeder, _
    assert not any(map(is_running, workers))
    assert shared_blocks() == 0


def test_a_feeder_whose_reader_refers_to_it_is_collected():
    class Trainer:
        def __init__(self):
            self.feeder = Feeder(self.read, [ANY_ID], 2, map=own_pid, workers=1)

        def read(self):
            return range(1)

    [worker] = flat_ids(Trainer().feeder)
    gc.collect()
    assert not is_running(worker)


def test_batches_that_grow_and_are_all_held_stay_right_in_bounded_shared_memory():
    def grow(item):
        return [item] * item**2, np.full((2, 2), item)

    types = [pc.integer_value_sequence(99), pc.dense_vector(4)]
    with Feeder(range(61), types, 2, map=grow, workers=1, last_batch="pad") as feeder:
        for _ in feeder:
            break  # its tasks are still under way when the next pass starts
        batches = list(feeder)
        assert shared_blocks() <= 5
    values = [each for batch in batches for each in ids(batch)]
    assert values == [item for item in range(61) for _ in range(item**2)]
    assert read_slot(batches[-1], 1)[0] == [[60] * 4, [0] * 4]
    assert (batches[-1].num_samples, batches[-1].getSlotFrameWidth(1)) == (1, 2)


class NeedsTwo(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


@pytest.mark.parametrize("workers", [0, 1])
def test_errors_come_in_order_with_their_traceback_and_position(workers):
    def read():
        yield from range(5)
        if failure == "reader":
            raise OSError("the reader failed")
        yield failure

    def faulty_map(item):
        errors = {
            "plain": ValueError("bad item"),
            "key": KeyError("name"),
            "stop": StopIteration(),
            "odd": NeedsTwo(1, 2),
            "locked": ValueError(threading.Lock()),
            "exit": SystemExit(0),
        }
        if item in errors:
            raise errors[item]
        return (item,)

    cases = [
        ("plain", ValueError, ["bad item", "item 5", "faulty_map"]),
        ("key", KeyError, ["name", "item 5", "faulty_map"]),
        ("stop", RuntimeError, ["StopIteration", "item 5", "faulty_map"]),
        ("odd", NeedsTwo, ["1 and 2", "item 5", "faulty_map"]),
        ("text", SampleError, ["sample 5, slot 0", "got 'text'"]),
        ("reader", OSError, ["the reader failed"]),
    ]
    if workers:
        cases.append(("locked", WorkerError, ["ValueError", "item 5", "faulty_map"]))
        cases.append(("exit", WorkerError, ["SystemExit: 0", "faulty_map"]))
        cases.append((threading.Lock(), TypeError, ["item 5 cannot be sent to a worker"]))
    with Feeder(read, IDS, 2, map=faulty_map, workers=workers) as feeder:
        for failure, error, texts in cases:
            seen = []
            with pytest.raises(error) as caught:
                seen.extend(ids(batch) for batch in feeder)
            assert seen == [[0, 1], [2, 3]], failure
            report = "".join(traceback.format_exception(caught.value))
            assert [text for text in texts if text not in report] == []
        failure = 5
        assert id_batches(feeder) == [[0, 1], [2, 3], [4, 5]]


def test_a_map_that_cannot_be_sent():
    lock = threading.Lock()
    with pytest.raises(TypeError, match="map cannot be sent to the workers"):
        list(Feeder(range(3), IDS, 2, map=lambda item: lock, workers=1))


@pytest.mark.parametrize("dead_before_its_next_task", [False, True])
def test_a_killed_worker_is_reported_even_while_another_is_awaited(dead_before_its_next_task):
    def pid_or_wait(item):
        time.sleep(600 if item == 2 else 0)
        return (os.getpid(),)

    items = list(range(9))
    with Feeder(items, [ANY_ID], 1, map=pid_or_wait, workers=2) as feeder:
        [first], [second] = ids(feeder.next_batch()[0]), ids(feeder.next_batch()[0])
        os.kill(second, signal.SIGKILL)
        if dead_before_its_next_task:
            os.waitid(os.P_PID, second, os.WEXITED | os.WNOWAIT)
        with pytest.raises(WorkerError, match=rf"process {second}\) died.*killed by.*SIGKILL"):
            feeder.next_batch()
        assert not is_running(first)
        items.remove(2)
        assert len(flat_ids(feeder)) == 8


def test_a_worker_that_exits():
    with pytest.raises(WorkerError, match="exited with status 3"):
        list(Feeder(range(3), IDS, 2, map=lambda item: os._exit(3), workers=1))


@pytest.mark.parametrize("ending", ["sys.exit()", "os.kill(os.getpid(), 9)"])
def test_no_worker_outlives_its_parent(ending):
    program = f"""
        import ctypes
        def work(item):
            ctypes.PyDLL(None).sleep(90 * item)  # keeps the GIL
            return (os.getpid(),)
        feeder = Feeder(range(9), [integer_value(2**31)], 1, map=work, workers=1)
        print(feeder.next_batch()[0][0][0])
        time.sleep(0.1)
        {ending}
    """
    with start_program(program) as process:
        output, errors = process.communicate(timeout=60)
    assert errors == ""
    assert eventually(lambda: not is_running(int(output)))


def test_too_little_shared_memory_says_how_much_is_needed():
    program = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        try:
            list(Feeder(range(9), [dense_vector(2**18)], 4, map=lambda i: [[i] * 2**18], workers=1))
        except WorkerError as error:
            print(error)
    """
    output = run_program(program)
    assert "shared memory" in output
    assert "one batch needs 4194304 bytes" in output
    assert "16 MiB in all" in output


def test_a_script_needs_no_main_guard_and_its_workers_print_and_find_paddle():
    program = """
        import socket, py_paddle
        socket.setdefaulttimeout(0.001)
        print("started")
        class Item:
            value = 7
        def work(item):
            from paddle.trainer.PyDataProvider2 import dense_vector
            print("mapped")
            return (dense_vector(item.value).dim,)
        print(next(iter(Feeder([Item()], [integer_value(9)], 1, map=work, workers=1)))[0].getData())
    """
    assert run_program(program) == "started\nmapped\n[7]\n"


def test_stats_count_the_time_in_the_workers():
    with Feeder(range(4), IDS, 2, map=lambda item: time.sleep(0.01) or [item], workers=1) as feeder:
        list(feeder)
    assert feeder.stats()["map"] >= 0.04
    assert feeder.stats()["packing"] > 0
