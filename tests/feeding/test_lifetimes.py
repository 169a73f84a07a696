"""What a feeder holds on to, and how it ends: dropped, closed, interrupted, or at exit."""

import ast
import gc
import itertools
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Feeder
from paddle_compat.feeding import background
from support.feeding import (
    IDS,
    counting,
    eventually,
    feeding_threads,
    flat_ids,
    ids,
    run_program,
    start_program,
)


def endless():
    return zip(itertools.count())


def test_batches_outlive_their_feeder(device):
    batches = list(Feeder(counting(200), IDS, batch_size=4, prefetch=2))
    slots = [batch[0] for batch in batches]
    del batches
    gc.collect()
    list(Feeder(lambda: [(9,)] * 200, IDS, batch_size=4))
    assert [value for slot in slots for value in slot.getData()] == list(range(200))


def test_a_steady_loop_reuses_its_blocks_and_each_batch_is_one_block():
    samples = [(np.zeros(300, "f4"), [1] * (index % 9)) for index in range(400)]
    feeder = Feeder(samples, [pc.dense_vector(300), pc.integer_value_sequence(2)], batch_size=8)
    list(feeder)
    blocks, spoilers = set(), []
    for rows, words in feeder:
        assert rows._storage.handle == words._storage.handle
        blocks.add(rows._storage.handle)
        spoilers.append(bytes(rows._storage.nbytes))  # would take a block that had been freed
    assert len(blocks) == 2


def test_prefetch_reads_only_so_far_ahead():
    read = []
    feeder = Feeder((read.append(each) or each for each in endless()), IDS, 10, prefetch=3)
    feeder.next_batch()
    assert eventually(lambda: len(read) == 40)
    feeder.close()
    assert len(read) == 40


def test_no_thread_keeps_a_feeder_whose_reader_refers_to_it():
    class Trainer:
        def __init__(self):
            self.feeder = Feeder(self.read, IDS, 2, prefetch=2)

        def read(self):
            yield from endless()

    def is_gone():
        gc.collect()
        return not feeding_threads()

    Trainer().feeder.next_batch()
    assert eventually(is_gone)


@pytest.mark.parametrize("ending", ["break", "drop", "close", "with", "finish", "error"])
def test_no_thread_is_left_behind(ending):
    reader = {"finish": counting(5), "error": lambda: [(1,), (None,)]}.get(ending, endless)
    feeder = Feeder(reader, IDS, batch_size=1, prefetch=2)
    if ending == "break":
        for _ in feeder:
            assert feeding_threads()
            break
    elif ending == "finish":
        list(feeder)
    elif ending == "error":
        with pytest.raises(pc.SampleError):
            list(feeder)
    else:
        feeder.next_batch()
        assert feeding_threads()
    if ending == "drop":
        del feeder
    elif ending == "close":
        feeder.close()
    elif ending == "with":
        with feeder:
            pass
    assert not feeding_threads()


def test_closing_stops_a_thread_that_is_filling_a_shuffle_buffer_and_wakes_the_consumer():
    feeder = Feeder(endless, IDS, batch_size=1, prefetch=1, shuffle=10**12)
    closer = threading.Thread(target=lambda: eventually(feeding_threads) and feeder.close())
    closer.start()
    with pytest.raises(ValueError, match="closed"):
        feeder.next_batch()
    closer.join()
    assert not feeding_threads()
    with pytest.raises(ValueError, match="the feeder is closed"):
        list(feeder)


def test_closing_is_noticed_by_a_pass_that_is_just_starting(monkeypatch):
    feeder = Feeder(endless, IDS, batch_size=1, prefetch=1)
    closer = threading.Thread(target=feeder.close)

    class ClosedAtBirth(background.Background):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            closer.start()
            eventually(lambda: feeder._is_closed)

    monkeypatch.setattr("paddle_compat.feeding.feeder.Background", ClosedAtBirth)
    with pytest.raises(ValueError, match="closed"):
        feeder.next_batch()
    closer.join()
    assert not feeding_threads()


@pytest.mark.parametrize("prefetch", [0, 1])
def test_an_abandoned_pass_closes_the_readers_generator(prefetch):
    closed = []

    def read():
        try:
            yield from endless()
        finally:
            closed.append(True)

    feeder = Feeder(read, IDS, batch_size=2, prefetch=prefetch)
    for _ in feeder:
        break
    assert closed == [True]


def test_a_reader_that_is_stuck_does_not_spoil_the_next_pass(monkeypatch):
    monkeypatch.setattr(background, "_JOIN_SECONDS", 0.01)
    stuck, released = threading.Event(), threading.Event()

    def read():
        yield from counting(3)()
        if not stuck.is_set():
            stuck.set()
            released.wait()
        yield (3,)

    feeder = Feeder(read, IDS, batch_size=2, prefetch=2)
    assert ids(feeder.next_batch()[0]) == [0, 1]
    stuck.wait()
    assert flat_ids(feeder) == [0, 1, 2, 3]
    released.set()
    assert eventually(lambda: not feeding_threads())


@pytest.mark.subprocess
@pytest.mark.parametrize("options", ["", "prefetch=2", "map=tuple, workers=1, prefetch=1"])
def test_r26_ctrl_c_ends_the_program_with_one_traceback(options):
    program = f"""
        import itertools, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        feeder = Feeder(itertools.repeat((1,)), [integer_value(2)], 100, {options})
        for number, batch in enumerate(feeder):
            if number == 0:
                print("feeding")
    """
    with start_program(program) as process:
        assert process.stdout.readline() == "feeding\n"
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGINT
    assert errors.count("Traceback") == errors.count("KeyboardInterrupt") == 1


@pytest.mark.subprocess
def test_exit_while_the_reader_is_busy_on_its_thread():
    program = """
        from paddle_compat.feeding import background
        background._JOIN_SECONDS = 0.01
        def read():
            yield ([1],)
            while True:
                time.sleep(0.0001)
        feeder = Feeder(read, [integer_value_sequence(2)], 1, prefetch=2)
        print(feeder.next_batch()[0][0].getData())
    """
    assert run_program(program) == "[1]\n"


@pytest.mark.subprocess
def test_a_forked_child_starts_its_own_pass():
    program = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside a thread
        feeder = Feeder(range(40), [integer_value(40)], 2, prefetch=1, map=lambda i: [i], workers=1)
        feeder.next_batch()
        if os.fork() == 0:
            try:
                feeder.next_batch()
            except RuntimeError as error:
                print("spawn" in str(error), len(list(feeder)))
            sys.exit()
        os.wait()
        print(feeder.next_batch()[0][0].getData(), len(list(feeder)))
    """
    assert run_program(program) == "True 20\n[2, 3] 20\n"


@pytest.mark.subprocess
def test_importing_the_package_loads_nothing_heavy():
    program = """
        Feeder([], [dense_vector(1)], 1).next_batch()
        heavy = "google.protobuf tqdm multiprocessing cloudpickle subprocess pycuda pyopencl torch"
        if sys.version_info < (3, 11):
            sys.modules.pop("subprocess", None)  # there NumPy brings it, through `platform`
        print([name for name in heavy.split() if name in sys.modules])
    """
    assert run_program(program) == "[]\n"


def test_every_public_name_resolves():
    assert all(getattr(pc, name).__name__ == name for name in pc.__all__)
    assert set(pc.__all__) <= set(dir(pc))
    assert not hasattr(pc, "missing")
    stub = ast.parse(Path(pc.__file__).with_suffix(".pyi").read_text())
    assert ast.literal_eval(stub.body[-1].value) == pc.__all__


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.unsanitized
@pytest.mark.subprocess
@pytest.mark.parametrize("options", ["", "shuffle=50, prefetch=2", "workers=1"])
def test_a_short_soak(options, pytestconfig, monkeypatch):
    monkeypatch.chdir(pytestconfig.rootpath)
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")  # Or chance gives a thread a heap of its own.
    program = f"""
        from benchmarks import soak
        from paddle_compat.devices import get_device
        soak.MEMORY_SLACK = 1 << 19
        print(soak.growth(*soak.soak({1000 if options else 30000}, get_device("cpu"), {options})))
    """
    assert run_program(program) == "[]\n"
