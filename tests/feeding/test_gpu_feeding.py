"""Batches on their way to a GPU."""

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import DeviceError, Feeder
from support.feeding import IDS, counting, flat_ids, read_slot, run_program

TYPES = [pc.dense_vector(3), pc.integer_value_sequence(999), pc.sparse_float_vector(999)]


def sample(index):
    return [index] * 3, [index] * (index % 3), [(index, 0.5)]


def on_the_device(slot):
    """The values without the host's mirror of them."""
    slot._storage.drop_host_copy()
    return slot.getData()


@pytest.mark.parametrize("options", [{}, {"prefetch": 2}, {"workers": 1}])
def test_one_transfer_a_batch_and_held_batches_stay_right(gpu, options):
    pc.initPaddle("--use_gpu=0")
    feeder = Feeder(range(42), TYPES, batch_size=4, device=gpu.name, map=sample, **options)
    before = gpu.counters.uploads, gpu.counters.writes, gpu.counters.reads
    batches = list(feeder)
    after = gpu.counters.uploads, gpu.counters.writes, gpu.counters.reads
    assert np.subtract(after, before).tolist() == [11, 0, 0]
    assert [slot.device for slot in batches[0]] == [gpu.name] * 3
    assert not batches[0].getSlotSequenceStartPositions(1).isGpu()
    rows = [value for batch in batches for value in on_the_device(batch[0])[::3]]
    assert rows == list(range(42))
    assert on_the_device(batches[1][1]) == [4, 5, 5, 7]
    assert read_slot(batches[1], 1)[1] == [0, 1, 3, 3, 4]
    assert read_slot(batches[-1], 2)[0] == [[(40, 0.5)], [(41, 0.5)]]
    assert feeder.stats()["upload"] > 0


@pytest.mark.parametrize("prefetch", [0, 2])
def test_reused_blocks_hold_the_right_values(gpu, prefetch):
    feeder = Feeder(counting(300), IDS, batch_size=3, prefetch=prefetch)
    assert [each for batch in feeder for each in on_the_device(batch[0])] == list(range(300))


def test_a_steady_loop_allocates_nothing(gpu):
    feeder = Feeder([sample(index) for index in range(500)], TYPES, batch_size=2)

    def feed(passes):
        for _ in range(passes):
            for _batch in feeder:
                pass
        return gpu.driver_allocations, gpu.live_allocations

    assert feed(2) == feed(2)


def test_start_positions_do_not_lie_in_pinned_memory_which_a_fork_may_lack(gpu):
    [batch] = Feeder([([[1], [2, 3]],)], [pc.integer_value_sub_sequence(9)], batch_size=1)
    pinned = batch[0]._storage.host_copy.handle
    starts = batch.getSlotSequenceStartPositions(0), batch.getSlotSubSequenceStartPositions(0)
    assert [list(each) for each in starts] == [[0, 3], [0, 1, 3]]
    assert pinned not in [each._storage.handle for each in starts]


def test_the_cpu_can_be_asked_for_whatever_the_flag_says(gpu):
    [batch] = Feeder(counting(2), IDS, batch_size=2, device="cpu")
    assert not batch[0].isGpu()


def test_without_a_gpu_there_is_no_fall_back(no_gpu):
    with pytest.raises(DeviceError):
        flat_ids(Feeder(counting(2), IDS, batch_size=2, device="cuda"))


@pytest.mark.subprocess
def test_a_forked_child_does_not_wait_for_the_thread_of_its_parent(gpu):
    program = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside a thread
        feeder = Feeder(zip(range(99)), [integer_value(99)], 2, device="gpu", prefetch=1)
        feeder.next_batch()
        if os.fork() == 0:
            try:
                feeder.next_batch()
            except DeviceError as error:
                print("spawn" in str(error))
            sys.exit()
        print(os.wait()[1], feeder.next_batch()[0][0].getData())
    """
    assert run_program(program) == "True\n0 [2, 3]\n"
