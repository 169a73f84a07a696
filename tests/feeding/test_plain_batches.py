"""Batches as tuples and dicts of arrays: their form, inferred types, and `map_batch`."""

from collections import namedtuple

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Feeder, SampleError, array
from support.feeding import listed, read_slot, run_program

Pair = namedtuple("Pair", ["item", "user"])
INT = array((), "int64")
LEGACY = [
    pc.dense_vector(2),
    pc.integer_value(9),
    pc.integer_value_sequence(9),
    pc.dense_vector_sub_sequence(1),
    pc.sparse_binary_vector(9),
    pc.sparse_float_vector_sequence(9),
]
LEGACY_SAMPLES = [
    ([1, 2], 3, [4, 5], [[[1]], [[2], [3]]], [8, 1], [[(1, 0.5)], []]),
    ([3, 4], 6, [], [[[4]]], [2], [[(2, 1.5), (3, 2.5)]]),
]


def only_batch(samples, types=None, **options):
    [batch] = Feeder(samples, types, **{"batch_size": 9, "output": "numpy", **options})
    return batch


@pytest.mark.parametrize(
    ("field", "dtype", "shape"),
    [
        (3, "int64", ()),
        (0.5, "float32", ()),
        (True, "bool", ()),
        (np.float64(1), "float64", ()),
        (np.zeros((2, 3), "u1"), "uint8", (2, 3)),
        ([1, 2], "int64", (2,)),
        ((1, 0.5), "float32", (2,)),
        ([[0, 1], [0.5, 1]], "float32", (2, 2)),
        ([np.zeros(3, "f2")] * 2, "float16", (2, 3)),
    ],
)
def test_the_first_sample_fixes_the_types(field, dtype, shape):
    values, names = only_batch(iter([(field, "a"), (field, "b")]))
    assert (values.dtype, values.shape, names) == (dtype, (2, *shape), ["a", "b"])
    assert np.array_equal(values, [field, field])


@pytest.mark.parametrize(
    ("sample", "batch"),
    [
        (1, [1]),
        ([1, 2], ([1], [2])),
        ({"a": 1, "b": None}, {"a": [1], "b": [None]}),
        (Pair(1, ["x"]), Pair([1], [["x"]])),
        (({"a": 1}, (np.ones(1), 2)), ({"a": [1]}, ([[1]], [2]))),
    ],
)
@pytest.mark.parametrize("shuffle", [0, 4])
def test_a_batch_has_the_form_of_its_samples(sample, batch, shuffle):
    got = only_batch(iter([sample]), shuffle=shuffle)
    assert listed(got) == batch
    assert isinstance(got, Pair) == isinstance(sample, Pair)


@pytest.mark.parametrize(
    ("first", "later", "message"),
    [
        ((1,), (2.5,), "slot 0 .*int64 can hold, got 2.5"),
        (([1, 2],), ([1],), "slot 0 .*expected 2 values"),
        (("a",), (1,), "slot 0 .*expected text"),
        ((1,), (1, 2), "expected 1 field"),
        ({"a": 1}, {"a": 1, "b": 2}, "only the fields of the first sample, got also {'b'}"),
        ({"a": 1}, {"b": 1}, "slot 0 'a' .*missing"),
        ({"a": 1}, (1,), "as in the first sample"),
        ({"a": {"b": 1}}, {"a": {"c": 1}}, r"the fields \('b',\)"),
        ({"a": {"b": 1}}, {"a": {"b": "x"}}, "slot 0 'a.b'"),
    ],
)
@pytest.mark.parametrize("shuffle", [0, 4])
def test_later_samples_are_held_to_the_first(first, later, message, shuffle):
    with pytest.raises(SampleError, match=f"^sample 1\\b.*{message}"):
        only_batch(iter([first, later]), shuffle=shuffle)


def test_the_first_sample_is_the_sources_whatever_the_order():
    for index in range(2):
        got = only_batch([0.5, 1, 2, 3], shuffle=True, seed=1, shard=(index, 2))
        assert got.dtype == np.float32


def test_what_cannot_be_inferred():
    with pytest.raises(SampleError, match=r"sample 0, slot 0 'ids'.*give input_types"):
        only_batch([{"ids": []}])
    with pytest.raises(TypeError, match="from_columns"):
        only_batch({"x": np.zeros(3)})
    with pytest.raises(SampleError, match=r"sample 1.*inferred from the first.*array\(\(None"):
        only_batch([{"ids": [1]}, {"ids": [1, 2]}])
    with pytest.raises(TypeError, match="write batch_size=4"):
        Feeder([1], 4)
    assert list(Feeder(lambda: (), batch_size=2, output="numpy")) == []


def test_inferring_leaves_no_trace_of_a_map_that_works_in_place():
    def add_one(item):
        item[0] += 1
        return item

    assert listed(only_batch([[0], [5]], map=add_one)) == ([1, 6],)


@pytest.mark.parametrize("shuffle", [0, 4])
@pytest.mark.parametrize("container", [list, iter])
def test_inferring_uses_up_no_item_that_can_be_mapped_only_once(container, shuffle, tmp_path):
    buffer = np.zeros(1, int)

    def read(item):
        with item[0] as file:
            buffer[:] = int(file.read())
        return buffer, sum(item[1])

    for number in range(4):
        (tmp_path / str(number)).write_text(str(number))
    items = [((tmp_path / str(n)).open(), iter([n, 1])) for n in range(4)]
    numbers, sums = only_batch(container(items), map=read, shuffle=shuffle, seed=1)
    assert sorted(zip(numbers[:, 0], sums, strict=True)) == [(n, n + 1) for n in range(4)]


def test_inferring_copies_no_item_of_a_list():
    items, seen = [{"n": 0}, {"n": 1}], []
    only_batch(items, map=lambda item: seen.append(item) or item)
    assert list(map(id, seen)) == list(map(id, items))


@pytest.mark.parametrize("draw", [lambda: np.random.rand(), lambda: pc.item_rng().random()])
def test_inferring_changes_no_random_numbers(draw):
    options = {"map": lambda _: (draw(),), "seed": 1, "shuffle": True}
    given = only_batch(range(5), [array((), "float32")], **options)
    assert listed(only_batch(range(5), **options)) == listed(given)


def test_a_step_of_padding_is_a_namedtuple_too():
    assert type(only_batch([Pair(1, 2)], shard=(1, 2), last_batch="pad")) is Pair


@pytest.mark.parametrize("container", [np.asarray, list, iter])
def test_records_are_matched_by_name(container):
    records = np.array([(1, 2, 3)], [("a", "i1"), ("b", "i1"), ("c", "i1")])
    assert listed(only_batch(container(records), {"b": INT, "a": INT})) == {"b": [2], "a": [1]}


@pytest.mark.parametrize("dtype", ["i2", "f2", "f4"])
def test_a_byte_swapped_result_of_map_batch_keeps_its_dtype(dtype):
    swapped = np.arange(3, dtype=np.dtype(dtype).newbyteorder())
    got = only_batch([1], map_batch=lambda batch, rng: swapped)
    assert (got.dtype, got.tolist()) == (dtype, [0, 1, 2])


def test_a_namedtuple_is_matched_by_name():
    types = {"user": pc.integer_value(9), "item": pc.integer_value(9)}
    args = only_batch([Pair(item=1, user=2)], types, output="slots")
    assert (list(args["user"]), list(args["item"])) == ([2], [1])
    assert listed(only_batch([Pair(1, 2)], types)) == Pair([1], [2])
    assert listed(only_batch([Pair(1, 2)], [INT, INT])).user == [2]
    assert listed(only_batch([Pair(1, 2)], {"a": INT, "b": INT})) == {"a": [1], "b": [2]}
    with pytest.raises(ValueError, match="Pair has no place for a mask"):
        only_batch([Pair([1], 2)], [array((None,), "int8", mask="mask"), INT])


def test_in_a_tuple_a_mask_follows_its_field_and_valid_comes_last():
    types = [array((None,), "int8", mask="m"), array((None,), "int8", offsets="o"), object]
    got = only_batch([([1], [2, 3], "a")], types, batch_size=2, last_batch="pad", valid="v")
    assert listed(got) == ([[1], [0]], [[1], [0]], [2, 3], [0, 2, 2], ["a", None], [1, 0])
    with pytest.raises(ValueError, match="valid needs last_batch='pad'"):
        only_batch([1], valid="v")


@pytest.mark.parametrize("shuffle", [0, 1])
def test_types_may_be_nested_as_the_samples_are(shuffle):
    text = {"ids": array((None,), "int8", mask="mask")}
    types = ({"query": text, "page": text}, INT)
    samples = [
        ({"page": {"ids": [1, 2], "unused": 0}, "query": {"ids": [3]}}, 7),
        Pair({"query": {"ids": []}, "page": {"ids": [4]}}, 8),
    ]
    query = {"ids": [[3], [0]], "mask": [[1], [0]]}
    page = {"ids": [[1, 2], [4, 0]], "mask": [[1, 1], [1, 0]]}
    got = only_batch(iter(samples), types, shuffle=shuffle)
    assert listed(got) == ({"query": query, "page": page}, [7, 8])
    slots = only_batch(samples, types, output="slots")
    assert slots.names == ("0.query.ids", "0.query.mask", "0.page.ids", "0.page.mask", "1")
    with pytest.raises(SampleError, match=r"^sample 0: .*'page'\), as in input_types"):
        only_batch([({"query": {"ids": []}}, 1)], types)
    with pytest.raises(ValueError, match=r"2 arrays named '0\.mask'"):
        only_batch([], ({**text, "mask": INT},))
    with pytest.raises(TypeError, match="slot 0 needs an input type"):
        only_batch([], [[pc.integer_value(3)]])


def test_a_lone_type_is_for_samples_that_are_one_field():
    rows = [[1], [2, 3]]
    assert listed(only_batch(rows, array((None,), "int8"))) == [[1, 0], [2, 3]]
    assert listed(only_batch(rows, array((None,), "int8", offsets="o"))) == ([1, 2, 3], [0, 1, 3])
    assert only_batch(rows, object) == rows
    assert listed(only_batch(rows, object, map_batch=lambda rows, _: np.hstack(rows))) == [1, 2, 3]


def test_legacy_types_as_plain_arrays():
    got = only_batch(LEGACY_SAMPLES, LEGACY)
    assert listed(got) == (
        [[1, 2], [3, 4]],
        [3, 6],
        {"values": [4, 5], "offsets": [0, 2, 2]},
        {"values": [[1], [2], [3], [4]], "offsets": [0, 3, 4], "sub_offsets": [0, 1, 3, 4]},
        {"values": [1, 1, 1], "columns": [8, 1, 2], "offsets": [0, 2, 3]},
        {
            "values": [0.5, 1.5, 2.5],
            "columns": [1, 2, 3],
            "offsets": [0, 2, 3],
            "sub_offsets": [0, 1, 1, 3],
        },
    )
    indices = [got[1], *got[2].values(), got[4]["columns"], got[5]["sub_offsets"]]
    assert {each.dtype.name for each in indices} == {"int64"}


def test_a_provider_gives_plain_batches_too():
    types = {"tags": pc.sparse_binary_vector(9), "name": object}
    source = pc.provider(types)(lambda settings, file: [([3], file)])(["f"])
    tags = {"values": [1], "columns": [3], "offsets": [0, 1]}
    assert listed(only_batch(source)) == {"tags": tags, "name": ["f"]}


def test_outputs_that_a_device_cannot_give(gpu):
    with pytest.raises(ValueError, match="output='numpy' needs the CPU"):
        only_batch([1])
    with pytest.raises(ValueError, match="output must be"):
        only_batch([1], output="tensorflow")


@pytest.mark.subprocess
def test_other_libraries_are_imported_only_for_what_needs_them():
    program = """
        libraries = ["torch", "jax", "pandas", "pyarrow", "ml_dtypes"]
        source = from_columns({"x": [1.0]})
        list(Feeder(source, batch_size=1, shuffle=True, seed=1, map=dict, output="numpy"))
        print([name for name in libraries if name in sys.modules])
        sys.modules.update(dict.fromkeys(libraries))
        for output in ("numpy", "torch", "jax"):
            try:
                list(Feeder(source, {"x": array((), "bfloat16")}, 1, output=output))
            except ImportError as error:
                print(error)
    """
    imported, *errors = run_program(program).splitlines()
    assert imported == "[]"
    for error, name in zip(errors, ["ml_dtypes", "torch", "jax"], strict=True):
        assert name in error.partition(" needs ")[2]


def test_after_map_batch_legacy_types_are_legacy_slots_again(device):
    plain = only_batch(LEGACY_SAMPLES, LEGACY, output="slots")
    remapped = only_batch(LEGACY_SAMPLES, LEGACY, output="slots", map_batch=lambda batch, _: batch)
    for slot in (0, 1, 2, 3, 5):
        assert read_slot(remapped, slot) == read_slot(plain, slot)
    assert listed(remapped[4].to_csr()) == listed(plain[4].to_csr())


def test_map_batch_may_change_the_form_and_the_dtypes():
    def remake(batch, rng):
        return {"x": batch[0][:, ::-1] / 2, "more": (np.char.upper(batch[1]), len(batch[1]))}

    got = only_batch([([2, 4], "a")], map_batch=remake)
    assert listed(got) == {"x": [[2, 1]], "more": (["A"], 1)}
    assert got["x"].dtype == np.float64


def test_none_and_text_pass_from_map_batch_to_a_plain_batch():
    def remake(batch, rng):
        return {"task": "sum", "x": batch, "mask": None}

    assert listed(only_batch([1], map_batch=remake)) == {"task": "sum", "x": [1], "mask": None}
    with pytest.raises(TypeError, match="a slot cannot hold"):
        only_batch([1], map_batch=remake, output="slots")


@pytest.mark.parametrize("as_view", [False, True])
def test_map_batch_may_reuse_its_buffer(as_view):
    buffer = np.zeros(2)

    def double(batch, rng):
        np.multiply(batch, 2, out=buffer)
        return buffer[:] if as_view else buffer

    feeder = Feeder(range(4), batch_size=2, map_batch=double, output="numpy")
    assert listed(list(feeder)) == [[0, 2], [4, 6]]


def test_the_numbers_of_map_batch_depend_on_the_seed_the_pass_the_shard_and_the_batch():
    def passes(**options):
        options = {"seed": 1, "shard": (0, 2), "output": "numpy", **options}
        feeder = Feeder(range(8), batch_size=2, map_batch=lambda _, rng: rng.random(1), **options)
        return [batch.item() for _ in range(2) for batch in feeder]

    numbers = passes()
    assert numbers == passes(prefetch=2, shuffle=True)
    assert len({*numbers, *passes(seed=2), *passes(shard=(1, 2))}) == 12


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda batch, rng: None, TypeError, "returned None"),
        (lambda batch, rng: {"x": batch * 1j}, SampleError, "field x of the result of map_batch"),
        (lambda batch, rng: int("x"), ValueError, "raised by `map_batch` on batch 0"),
    ],
)
def test_a_map_batch_that_fails(function, error, message):
    with pytest.raises(error, match=message):
        only_batch([1], map_batch=function)


def test_repeat_gives_pass_after_pass():
    feeder = Feeder(range(3), batch_size=2, output="numpy")
    states = [feeder.state_dict() for _ in feeder]
    feeder.load_state_dict(states[-1])
    batches = feeder.repeat()
    assert [next(batches).tolist() for _ in range(3)] == [[0, 1], [2], [0, 1]]
    with pytest.raises(ValueError, match="nothing to repeat"):
        next(Feeder(range(3), batch_size=4, last_batch="drop").repeat())
