"""`array` fields beside plain NumPy: dtypes, shapes, padding and offsets."""

import copy
import pickle
import random
from decimal import Decimal

import numpy as np
import pytest

import paddle_compat as pc
from paddle_compat import Feeder, SampleError, array

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["bool", *INTEGERS, "float16", "float32", "float64"]
EDGES = [0, 1, 2, -1, 0.5, -0.0, 1e-8, 65504, 65520, 1e39, 1e300, np.inf, np.nan]
EDGES += [
    sign * 2**bits + off
    for bits in (7, 8, 15, 16, 31, 32, 63, 64)
    for sign in (1, -1)
    for off in (0, -1)
]


def packed(fields, field_type, **options):
    samples = [(field,) for field in fields]
    [batch] = Feeder(samples, [field_type], len(samples), output="numpy", **options)
    return batch[0] if len(batch) == 1 else batch


@pytest.mark.parametrize("width", [1, 63, 64, 65, 784, 16384, 16385])
def test_rows_of_one_array_in_and_out_of_their_order(width):
    rows = np.random.default_rng(width).integers(256, size=(9, width), dtype="u1")
    order = [0, 1, 2, 4, 4, 3, 6, 7, 8]
    found = packed([rows[i] for i in order], array((width,), "uint8"))
    np.testing.assert_array_equal(found, rows[order])


def on_host(slot):
    slot._storage.drop_host_copy()
    return np.asarray(slot.to("cpu"))


def held_by(dtype, value):
    """The value as the dtype holds it, or None if it cannot."""
    if dtype.startswith("float"):
        with np.errstate(over="ignore"):
            result = np.array(float(value)).astype(dtype)
        return None if np.isinf(result) and not np.isinf(float(value)) else result
    low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    fits = np.isfinite(float(value)) and value == int(value) and low <= int(value) <= high
    return np.array(int(value), dtype) if fits else None


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_value_is_kept_or_refused_however_it_comes(dtype):
    feeders = {}

    def pack(field):
        box, feeder = feeders.setdefault(np.ndim(field), ([], None))
        feeder = feeder or Feeder(lambda: box, [array(np.shape(field), dtype)], 1, output="numpy")
        feeders[np.ndim(field)], box[:] = (box, feeder), [(field,)]
        return next(iter(feeder))[0].ravel()

    for edge in EDGES:
        typed = [held for source in DTYPES if (held := held_by(source, edge)) is not None]
        fields = [(edge, edge), ([edge], edge)]
        fields += [(form, each.item()) for each in typed for form in (each[()], each[None])]
        for field, value in fields:
            if (expected := held_by(dtype, value)) is None:
                with pytest.raises(SampleError, match=f"sample 0, slot 0 .*{dtype} can hold"):
                    pack(field)
            else:
                np.testing.assert_array_equal(pack(field), [expected], f"from {field!r}")


def test_float16_rounds_as_numpy_does():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(packed([every], array(2**16, "float32"))[0], every)
    exact = np.sort(every[np.isfinite(every)].astype(np.float64))
    halfway = (exact[1:] + exact[:-1]) / 2
    for values in (halfway, np.nextafter(halfway, np.inf), np.nextafter(halfway, -np.inf)):
        got = packed([values], array(len(values), "float16"))[0]
        assert got.tobytes() == values.astype(np.float16).tobytes()


def test_bfloat16_rounds_to_even():
    values = [1 + 2**-8, 1 + 3 * 2**-8, -2.5, 2.0**-133, 3.3895e38, np.inf]
    [batch] = Feeder([(values,)], [array(6, "bfloat16")], 1)
    bits = np.frombuffer(batch[0]._bytes(), np.uint16)
    assert bits.tolist() == [0x3F80, 0x3F82, 0xC020, 0x0001, 0x7F7F, 0x7F80]
    with pytest.raises(SampleError, match="bfloat16 can hold"):
        list(Feeder([(3.4e38,)], [array((), "bfloat16")], 1))


def test_a_whole_decimal_is_not_rounded_through_a_double():
    assert packed([Decimal(2**53 + 1)], array((), "int64")) == [2**53 + 1]
    with pytest.raises(SampleError, match="int64 can hold"):
        packed([Decimal("1.00000000000000000001")], array((), "int64"))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="a long double is a double here")
@pytest.mark.parametrize("shape", [(2,), (None,)])
def test_long_doubles_are_not_rounded_through_a_double(shape):
    ones = np.ones(2, np.longdouble)
    assert packed([ones * (2**62 + 1)], array(shape, "int64")).tolist() == [[2**62 + 1] * 2]
    assert packed([ones * np.inf], array(shape, "float64")).tolist() == [[np.inf] * 2]
    for too_large in (ones * np.longdouble("1e400"), [Decimal("1e400")] * 2):
        with pytest.raises(SampleError, match="float64 can hold"):
            packed([too_large], array(shape, "float64"))


@pytest.mark.parametrize("shuffle", [0, True])
def test_a_shape_may_have_no_values(shuffle):
    assert packed([np.zeros((0, 2)), []], array((0, 2), "int8"), shuffle=shuffle).shape == (2, 0, 2)
    steps = [np.zeros((2, 0)), [[], []]]
    values, mask = packed(steps, array((None, 0), "int8", multiple=3, mask="m"), shuffle=shuffle)
    assert (values.shape, mask.tolist()) == ((2, 3, 0), [[True, True, False]] * 2)
    values, offsets = packed(steps, array((None, 0), "int8", offsets="o"), shuffle=shuffle)
    assert (values.shape, offsets.tolist()) == ((4, 0), [0, 2, 4])
    for source in (np.zeros((3, 0)), iter(np.zeros((3, 0)))):
        assert [x.shape for x in Feeder(source, None, 3, shuffle=2, output="numpy")] == [(3, 0)]


def disguised(values, rng):
    backwards = np.flip(np.flip(values).copy())
    swapped = values.astype(values.dtype.newbyteorder())
    wider = np.asfortranarray(values, np.float64).reshape(values.shape)
    return rng.choice([values, values.tolist(), backwards, swapped, wider])


def test_random_fields_match_numpy(device):
    rng, numbers = random.Random(0), np.random.default_rng(0)
    for _ in range(40):
        dtype, step = rng.choice(DTYPES), rng.choice([(), (3,), (2, 1, 5)])
        pad, multiple, size = rng.choice([0, 1]), rng.choice([1, 4]), rng.randint(1, 5)
        shapes = [(rng.choice([0, 1, 2, 30]), *step) for _ in range(rng.randint(1, 12))]
        rows = [numbers.integers(0, 100, shape).astype(dtype) for shape in shapes]
        fixed = numbers.integers(0, 100, (len(rows), *step)).astype(dtype)
        samples = [
            [disguised(each, rng) for each in (row, row, np.array(one))]
            for row, one in zip(rows, fixed, strict=True)
        ]
        types = {
            "padded": array((None, *step), dtype, pad=pad, multiple=multiple, mask="mask"),
            "flat": array((None, *step), dtype, offsets="starts"),
            "fixed": array(step, dtype, pad=pad),
        }
        buffer = rng.choice([0, 1])  # a buffer of one keeps the order, and freezes each sample
        feeder = Feeder(iter(samples), types, size, shuffle=buffer, last_batch="pad", valid="real")
        for first, batch in zip(range(0, len(rows), size), list(feeder), strict=True):
            own = rows[first : first + size]
            lengths = np.array([len(row) for row in own] + [0] * (size - len(own)))
            steps = -(-lengths.max() // multiple) * multiple
            expected = {
                "padded": np.full((size, steps, *step), pad, dtype),
                "mask": np.arange(steps) < lengths[:, None],
                "flat": np.concatenate(own),
                "starts": np.cumsum([0, *lengths]),
                "fixed": np.full((size, *step), pad, dtype),
                "real": np.arange(size) < len(own),
            }
            expected["padded"][expected["mask"]] = expected["flat"]
            expected["fixed"][: len(own)] = fixed[first : first + size]
            assert (batch.names, batch.num_samples) == (tuple(expected), len(own))
            for name, values in expected.items():
                np.testing.assert_array_equal(on_host(batch[name]), values, name, strict=True)


@pytest.mark.parametrize(
    ("field_type", "field", "message"),
    [
        (array((2, 2), "int8"), [1, 2, 3, 4], "expected 2x2 values, got a list of 4"),
        (array((2, 2), "int8"), np.zeros(4), "expected 2x2 values, got 4 values"),
        (array((2, 2), "int8"), [[1, 2], [3, 300]], "element 1, element 1: .* got 300"),
        (array((), "int8"), np.zeros(1), "expected a single number"),
        (array((), "int8"), "3", r"got '3' \(str\)"),
        (array((), "float32"), None, "got None"),
        (array((), "float32"), 1j, "complex"),
        (array((), "float64"), 10**400, "float64 can hold"),
        (array((None,), "int8"), 3, "expected a sequence"),
        (array((None,), "int8"), "text", "expected a sequence"),
        (array((None, 2), "int8"), np.zeros((1, 3)), "expected 2 values a step, got 3 values"),
        (array((None, 2), "int8"), [[1, 2], [3]], "step 1: expected 2 values"),
        (array((2,), "float32"), np.ma.masked_equal([1, 2], 2), "a masked value"),
        (array((), "float32"), np.ma.masked, "a masked value"),
        (pc.dense_vector(2), np.ma.masked_equal([1, 2], 2), "a masked value"),
        (pc.dense_vector(2), [1, np.ma.masked], "a masked value"),
        (pc.integer_value(5), np.ma.masked, "a masked value"),
        (pc.sparse_binary_vector(3), np.array([True, False, True]), "flatnonzero"),
        (pc.sparse_binary_vector(3), [True, False, True], "flatnonzero"),
        (pc.integer_value(2**63), 2**40, r'array\(\(\), "int64"\)'),
    ],
)
def test_a_field_that_does_not_fit_is_named(field_type, field, message):
    with pytest.raises(SampleError, match=f"^sample 0, slot 0 'x' .*{message}"):
        list(Feeder([{"x": field}], {"x": field_type}, 1))


def test_bytes_and_an_array_that_masks_nothing_are_values():
    assert packed([b"ab", b"c"], array((None,), "int16", pad=-1)).tolist() == [[97, 98], [99, -1]]
    assert packed([np.ma.masked_equal([1, 2], 3)], array(2, "uint8")).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "message"),
    [
        ((3, None), "int8", {}, "only the first size"),
        ((-1,), "int8", {}, "each size of a shape"),
        ((1,) * 8, "int8", {}, "at most 7"),
        ((2**16, 2**16), "int8", {}, "more than"),
        ((), "complex64", {}, "dtype must be one of"),
        ((), None, {}, "dtype must be one of"),
        ((None,), "uint8", {"pad": -1}, "pad: .*uint8 can hold"),
        ((3,), "int8", {"mask": "m"}, "starts with None"),
        ((None,), "int8", {"mask": "m", "offsets": "o"}, "rule out padding"),
        ((None,), "int8", {"mask": True}, "name of the array"),
    ],
)
def test_bad_array_types(shape, dtype, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        array(shape, dtype, **options)


def test_two_arrays_may_not_share_a_name():
    with pytest.raises(ValueError, match="2 arrays named 'y'"):
        Feeder([], {"x": array((None,), "int8", mask="y"), "y": object}, 1)


def test_an_array_slot_is_a_container_that_pickles(device):
    values = np.arange(12, dtype=np.int16).reshape(2, 3, 2)
    [batch] = Feeder([{"x": row, "name": "a"} for row in values], batch_size=2)
    slot = batch["x"]
    assert isinstance(slot, pc.Array)
    assert (slot.shape, slot.dtype, len(slot), slot.device) == ((2, 3, 2), "i2", 2, device.name)
    assert (slot[1, 2, 0], [row.tolist() for row in slot]) == (10, values.tolist())
    assert f"Array (2, 3, 2) of int16 on {device.name}; name = 2 objects" in repr(batch)
    for other in (pickle.loads(pickle.dumps(batch)), copy.deepcopy(batch), batch.to("cpu")):
        assert (on_host(other["x"]).tolist(), other["name"]) == (values.tolist(), ["a", "a"])


def test_views_share_an_arrays_memory_and_outlive_it():
    feeder = Feeder([(np.full((2, 3), n, "u1"),) for n in range(9)], batch_size=1)
    slot = feeder.next_batch()[0][0]
    view, exported = np.asarray(slot), np.from_dlpack(slot)
    del slot
    list(feeder)
    assert np.shares_memory(view, exported)
    assert exported.tolist() == [[[0] * 3] * 2]


def test_slots_answer_to_their_names():
    [args] = Feeder([([1], [2])], {"x": pc.dense_vector(1), "y": pc.integer_value_sequence(3)}, 1)
    assert ("x" in args, "z" in args, 0 in args) == (True, False, False)
    assert (args.getSlotValue("x").getData(), args.getSlotIds("y").getData()) == ([1], [2])
    args.setSlotFrameWidth("x", 4)
    assert (args.getSlotFrameWidth(0), list(args.getSlotSequenceStartPositions("y"))) == (4, [0, 1])
    with pytest.raises(KeyError, match="the slots are x, y"):
        args.getBatchSize("z")
