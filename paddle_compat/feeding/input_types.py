"""The twelve input types: four kinds of step, each plain, in a sequence or in sub-sequences."""

from __future__ import annotations

from paddle_compat.base.checks import whole_number

__all__ = [
    "DataType",
    "InputType",
    "SequenceType",
    "dense_array",
    "dense_slot",
    "dense_vector",
    "dense_vector_sequence",
    "dense_vector_sub_sequence",
    "index_slot",
    "integer_sequence",
    "integer_value",
    "integer_value_sequence",
    "integer_value_sub_sequence",
    "sparse_binary_vector",
    "sparse_binary_vector_sequence",
    "sparse_binary_vector_sub_sequence",
    "sparse_float_vector",
    "sparse_float_vector_sequence",
    "sparse_float_vector_sub_sequence",
    "sparse_non_value_slot",
    "sparse_value_slot",
    "sparse_vector",
    "sparse_vector_sequence",
    "sparse_vector_sub_sequence",
]


class _Constants:
    @classmethod
    def tostring(cls, value: int) -> str:
        """The qualified name of the constant that has this value."""
        names = [name for name, known in vars(cls).items() if known == value and name[0] != "_"]
        return f"{cls.__name__}.{names[0]}" if names else f"INVALID({value})"


class SequenceType(_Constants):
    NO_SEQUENCE = 0
    SEQUENCE = 1
    SUB_SEQUENCE = 2


class DataType(_Constants):
    Dense = 0
    SparseNonValue = 1
    SparseValue = 2
    Index = 3


_KIND_NAMES = ("dense_vector", "sparse_binary_vector", "sparse_float_vector", "integer_value")
_DEPTH_NAMES = ("", "_sequence", "_sub_sequence")


class InputType:
    """What one slot holds. `dim` is the width of a vector, or the number of distinct ids."""

    __slots__ = ("dim", "seq_type", "type")

    def __init__(self, dim: int, seq_type: int, tp: int) -> None:
        if seq_type not in range(len(_DEPTH_NAMES)):
            raise ValueError(f"seq_type must be one of SequenceType's values, not {seq_type!r}")
        if tp not in range(len(_KIND_NAMES)):
            raise ValueError(f"the type must be one of DataType's values, not {tp!r}")
        self.dim = whole_number("the size of an input type", dim, 0, floats=True, bools=True)
        self.seq_type = int(seq_type)
        self.type = int(tp)

    def __repr__(self) -> str:
        sequence, kind = SequenceType.tostring(self.seq_type), DataType.tostring(self.type)
        return f"InputType(dim={self.dim}, seq_type={sequence}, type={kind})"

    def __reduce__(self) -> tuple[object, ...]:
        return InputType, (self.dim, self.seq_type, self.type)


def spelling(input_type: InputType) -> str:
    """The call that makes this type, such as `integer_value_sequence(10)`."""
    return f"{_KIND_NAMES[input_type.type]}{_DEPTH_NAMES[input_type.seq_type]}({input_type.dim})"


def dense_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """`dim` numbers, flat or as an image of two or three dimensions."""
    return InputType(dim, seq_type, DataType.Dense)


def sparse_binary_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """The columns, each below `dim`, in which a row is 1."""
    return InputType(dim, seq_type, DataType.SparseNonValue)


def sparse_float_vector(dim: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """The `(column, value)` pairs of a row, with each column below `dim`."""
    return InputType(dim, seq_type, DataType.SparseValue)


def integer_value(value_range: int, seq_type: int = SequenceType.NO_SEQUENCE) -> InputType:
    """One id from 0 to `value_range - 1`."""
    return InputType(value_range, seq_type, DataType.Index)


def dense_vector_sequence(dim: int) -> InputType:
    """Any number of steps, each a `dense_vector`."""
    return dense_vector(dim, SequenceType.SEQUENCE)


def sparse_binary_vector_sequence(dim: int) -> InputType:
    """Any number of steps, each a `sparse_binary_vector`."""
    return sparse_binary_vector(dim, SequenceType.SEQUENCE)


def sparse_float_vector_sequence(dim: int) -> InputType:
    """Any number of steps, each a `sparse_float_vector`."""
    return sparse_float_vector(dim, SequenceType.SEQUENCE)


def integer_value_sequence(value_range: int) -> InputType:
    """Any number of ids, each below `value_range`."""
    return integer_value(value_range, SequenceType.SEQUENCE)


def dense_vector_sub_sequence(dim: int) -> InputType:
    """Any number of parts, each a `dense_vector_sequence`."""
    return dense_vector(dim, SequenceType.SUB_SEQUENCE)


def sparse_binary_vector_sub_sequence(dim: int) -> InputType:
    """Any number of parts, each a `sparse_binary_vector_sequence`."""
    return sparse_binary_vector(dim, SequenceType.SUB_SEQUENCE)


def sparse_float_vector_sub_sequence(dim: int) -> InputType:
    """Any number of parts, each a `sparse_float_vector_sequence`."""
    return sparse_float_vector(dim, SequenceType.SUB_SEQUENCE)


def integer_value_sub_sequence(dim: int) -> InputType:
    """Any number of parts, each an `integer_value_sequence`."""
    return integer_value(dim, SequenceType.SUB_SEQUENCE)


# The other names that releases 0.8 to 0.11 had for these.
dense_slot = dense_array = dense_vector
sparse_non_value_slot = sparse_binary_vector
sparse_value_slot = sparse_vector = sparse_float_vector
sparse_vector_sequence = sparse_float_vector_sequence
sparse_vector_sub_sequence = sparse_float_vector_sub_sequence
index_slot = integer_value
integer_sequence = integer_value_sequence
