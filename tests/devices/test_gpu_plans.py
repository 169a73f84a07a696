"""Recording a GPU's work and replaying it: launch by launch on OpenCL, and as a graph on CUDA."""

import threading

import numpy as np
import pytest

from paddle_compat._native import Matrix
from paddle_compat.devices.base import Variable
from paddle_compat.devices.slots import matrix_of, tensor_of
from support.back_ends import double_count, require_double


def test_a_replay_repeats_every_kind_of_call_on_the_present_values(gpu):
    source, total = gpu.from_host([[1.0, 2.0], [3.0, 4.0]]), gpu.zeros(1, 2)

    def work():
        copy, square, sums = source.clone(), gpu.empty(2, 2), gpu.zeros(1, 2)
        gpu.gemm(copy, copy, square)
        gpu.kernels.sum_columns(2, 2, sums, square)
        gpu.kernels.add_scaled(1, 2, total, sums, 1.0)

    plan = gpu.record(work)
    assert total.read().tolist() == [[22, 32]]
    source.write(np.eye(2))
    plan.replay()
    plan.replay()
    assert total.read().tolist() == [[24, 34]]


def test_a_plan_keeps_its_memory_from_others(gpu):
    values, total = gpu.from_host(np.ones((20_000, 1))), gpu.zeros(1, 1)

    def work():
        gpu.zeros(1, 1)
        gpu.kernels.sum_columns(20_000, 1, total, values)  # in two passes, with scratch between

    plan = gpu.record(work)
    others = [gpu.from_host([7.0, 7.0]) for _ in range(50)]
    plan.replay()
    assert total.read()[0, 0] == 40_000
    assert all((other.read() == 7).all() for other in others)


def test_variables_of_each_type_are_read_anew(gpu):
    numbers = {"rate": 0.5, "step": 2**32 - 1, "first_row": 2**40}
    replayed, direct = gpu.empty(4, 64), gpu.empty(4, 64)

    def drop(values, rate, step, first_row):
        gpu.kernels.fill(4, 64, values, 1.0)
        gpu.kernels.drop_out(4, 64, values, rate, 1, step, 2, first_row)

    plan = gpu.record(lambda: drop(replayed, *(Variable(numbers.get, name) for name in numbers)))
    masks = set()
    for change in [{}, {"rate": 0.25}, {"step": 3}, {"first_row": 9}, {}]:
        numbers.update(change)
        plan.replay()
        drop(direct, *numbers.values())
        np.testing.assert_array_equal(replayed.read(), direct.read())
        masks.add(direct.read().tobytes())
    assert len(masks) == 4


def test_queued_replays_each_see_their_own_variables(gpu):
    one, total, scale = gpu.from_host([1.0]), gpu.zeros(1, 1), [0]
    plan = gpu.record(lambda: gpu.kernels.add_scaled(1, 1, total, one, Variable(lambda: scale[0])))
    for scale[0] in range(1, 101):
        plan.replay()
    assert total.read()[0, 0] == 5050


@pytest.mark.parametrize("exchange", ["read", "write", "synchronize"])
def test_work_that_involves_the_host_is_done_but_has_no_plan(gpu, exchange):
    cell = gpu.zeros(1, 1)
    actions = {"read": cell.read, "write": lambda: cell.write([0]), "synchronize": gpu.synchronize}
    assert gpu.record(lambda: (actions[exchange](), gpu.kernels.fill(1, 1, cell, 3.0))) is None
    assert cell.read()[0, 0] == 3


def test_memory_that_cannot_be_held_has_no_plan(cuda, monkeypatch):
    foreign = tensor_of(Matrix.from_array(matrix_of(cuda.zeros(1, 1))))
    monkeypatch.delitem(cuda._compute_pool.blocks, foreign.handle)
    assert cuda.record(foreign.zero) is None


def test_other_threads_are_not_recorded_and_an_error_ends_the_recording(gpu):
    one, total = gpu.from_host([1.0]), gpu.zeros(1, 1)

    def add(scale):
        gpu.kernels.add_scaled(1, 1, total, one, scale)

    def work():
        thread = threading.Thread(target=lambda: (add(100.0), total.read()))
        thread.start()
        thread.join()
        add(1.0)

    with pytest.raises(ZeroDivisionError):
        gpu.record(lambda: 1 / 0)
    gpu.record(work).replay()
    assert total.read()[0, 0] == 102


def test_a_recording_includes_the_plans_within_it(gpu):
    one, total = gpu.from_host([1.0]), gpu.zeros(1, 1)
    outer = gpu.record(
        lambda: gpu.record(lambda: gpu.kernels.add_scaled(1, 1, total, one, 1.0)).replay()
    )
    outer.replay()
    assert total.read()[0, 0] == 4


def counting_plan(cuda, launches=10):
    one, total = cuda.from_host([1.0]), cuda.zeros(1, 1)
    work = [(1, 1, total, one, 1.0)] * launches
    return cuda.record(lambda: [cuda.kernels.add_scaled(*each) for each in work]), total


def test_a_graph_is_one_call_and_is_destroyed_with_its_plan(cuda):
    require_double()
    plan, total = counting_plan(cuda)
    plan.replay()
    cuda.synchronize()
    graphs, calls = double_count("graphs"), double_count("calls")
    plan.replay()
    assert double_count("calls") == calls + 1
    del plan
    cuda.synchronize()
    assert double_count("graphs") < graphs
    assert total.read()[0, 0] == 30


def test_a_spoilt_capture_loses_no_work_and_is_tried_again(cuda, monkeypatch):
    double, capture = require_double(), cuda.driver.capture
    lucky, lucky_total = counting_plan(cuda)
    unlucky, unlucky_total = counting_plan(cuda)
    with monkeypatch.context() as patch:
        spoil = double.cuCtxSynchronize
        patch.setattr(cuda.driver, "capture", lambda issue: capture(lambda: (issue(), spoil())))
        lucky.replay()
        with pytest.warns(RuntimeWarning, match="launch by launch.*cuStreamEndCapture"):
            for _ in range(4):
                unlucky.replay()
    lucky.replay()
    calls = double_count("calls")
    lucky.replay()
    assert double_count("calls") == calls + 1
    assert (lucky_total.read()[0, 0], unlucky_total.read()[0, 0]) == (40, 50)


def test_a_driver_without_graphs_replays_launch_by_launch(cuda, monkeypatch):
    from paddle_compat.devices.cuda import api, graphs

    require_double()
    assert cuda.driver.call(graphs.are_supported)
    monkeypatch.setattr(api, "exchange_capture_mode", api._bind("cuTooNewForThisDriver"))
    monkeypatch.setattr(cuda.driver, "has_graphs", cuda.driver.call(graphs.are_supported))
    plan, total = counting_plan(cuda)
    calls = double_count("calls")
    cuda.driver.call_aside(plan.replay)
    assert double_count("calls") == calls + 10
    assert total.read()[0, 0] == 20
