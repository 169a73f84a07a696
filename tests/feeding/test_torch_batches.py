"""`output="torch"`, and PyTorch's datasets and tensors as a source."""

import pickle

import numpy as np
import pytest

from paddle_compat import Feeder, SampleError, array, from_columns
from paddle_compat.feeding.workers import pickling
from support.feeding import listed, run_program

torch = pytest.importorskip("torch")
data = torch.utils.data


def test_a_plain_loop_trains():
    inputs = torch.randn(256, 4, generator=torch.Generator().manual_seed(0))
    dataset = data.TensorDataset(inputs, (inputs[:, 0] > inputs[:, 1]).long())
    weights = torch.zeros(4, 2, requires_grad=True)
    feeder = Feeder(dataset, batch_size=32, shuffle=True, seed=0, output="torch")
    for _ in range(5):
        for x, y in feeder:
            loss = torch.nn.functional.cross_entropy(x @ weights, y)
            weights.data -= torch.autograd.grad(loss, weights)[0]
    assert ((inputs @ weights).argmax(1) == dataset.tensors[1]).float().mean() > 0.95


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "bfloat16", "float64"])
def test_batches_equal_a_data_loaders(dtype):
    values = (torch.arange(60).reshape(2, 3, 10) % 7).to(getattr(torch, dtype)).permute(2, 1, 0)
    tensors = data.TensorDataset(values, torch.arange(10))
    expected = list(data.DataLoader(tensors, 4))
    for source in (
        tensors,
        data.Subset(tensors, range(10)),
        lambda: zip(values, range(10), strict=True),
    ):
        got = [list(batch) for batch in Feeder(source, batch_size=4, output="torch")]
        torch.testing.assert_close(got, expected, rtol=0, atol=0)


@pytest.mark.parametrize("indices", [[3, 0, 3], np.array([1, 2], "i2"), torch.tensor([2]), [-1, 0]])
def test_a_subset_gives_the_rows_that_its_indices_have_at_each_pass(indices):
    subset = data.Subset(data.Subset(data.TensorDataset(torch.arange(9)), range(8, 0, -2)), [0])
    feeder = Feeder(subset, batch_size=4, output="torch")
    assert listed(list(feeder)) == [([8],)]
    subset.indices = indices
    assert listed(list(feeder)) == [([subset[n][0].item() for n in range(len(subset))],)]


def test_a_bad_item_of_a_subset_is_named_by_its_place_there():
    tensors = data.TensorDataset(torch.tensor([300, 1, 2]))
    with pytest.raises(SampleError, match=r"^sample 2, .*300"):
        list(Feeder(data.Subset(tensors, [2, 1, 0]), [array((), "int8")], 3))
    with pytest.raises(IndexError):
        list(Feeder(data.Subset(data.Subset(tensors, [1]), [0, 1]), batch_size=3))


def test_a_row_of_a_tensor_travels_without_the_other_rows():
    row = torch.arange(100_000).reshape(-1, 2)[3]
    sent = pickling.dumps(row)
    assert (pickle.loads(sent).tolist(), len(sent) < 1000) == ([6, 7], True)


def test_unusual_tensors_are_read_right_or_refused():
    negated = torch.tensor([1 + 2j]).conj().imag
    types = [array(1, torch.float32)]
    [(got,)] = Feeder([(torch.ones(1, requires_grad=True),)], types, 1, output="torch")
    assert got.tolist() == [[1]]
    for field in (negated, torch.ones(1).to_sparse(), torch.ones(1, device="meta")):
        with pytest.raises(SampleError, match="sample 0, slot 0"):
            list(Feeder([(field,)], types, 1))


def test_a_subclass_keeps_its_own_items_and_an_iterable_dataset_stays_a_stream():
    class Doubled(data.TensorDataset):
        def __getitem__(self, index):
            return self.tensors[0][index] * 2

    class Stream(data.IterableDataset):
        def __iter__(self):
            return iter([0, 2])

        def __len__(self):
            return 2

    for source in (Doubled(torch.arange(2)), Stream()):
        assert listed(list(Feeder(source, batch_size=2, output="torch"))) == [[0, 2]]
    with pytest.raises(TypeError, match="size of the shuffle buffer"):
        Feeder(Stream(), batch_size=2, shuffle=True)


def test_a_torch_device_names_a_device(cuda):
    [args] = Feeder(from_columns((np.ones(2),)), batch_size=2, device=torch.device("cuda", 0))
    assert (args[0].device, args.to(torch.device("cpu"))[0].device) == ("cuda:0", "cpu")
    assert args[0].__cuda_array_interface__["typestr"] == "<f8"


@pytest.mark.parametrize("prefetch", [0, 2])
def test_torch_is_seeded_for_map_and_gets_its_state_back(prefetch):
    def draws():
        options = {"map": lambda _: torch.rand(()), "prefetch": prefetch, "output": "torch"}
        return torch.cat(list(Feeder(range(4), batch_size=2, seed=1, **options))).tolist()

    state = torch.get_rng_state()
    first = draws()
    assert torch.equal(torch.get_rng_state(), state)
    torch.rand(1)
    assert draws() == first
    assert len(set(first)) == 4


@pytest.mark.heavy
@pytest.mark.subprocess
def test_torch_is_seeded_in_workers_even_if_map_imports_it():
    program = """
        def draw(item):
            import torch
            return (torch.rand(()),)

        import torch
        for workers in (0, 2):
            options = {"map": draw, "seed": 1, "workers": workers, "output": "numpy"}
            feeder = Feeder(range(4), [array((), "float32")], 1, **options)
            print([batch[0].item() for batch in feeder])
    """
    here, there = run_program(program).splitlines()
    assert here == there
