# What `__init__.py` imports on first use, for type checkers and editors.

from paddle_compat._native import Arguments, Array, IVector, Matrix, Vector
from paddle_compat.devices import empty_cache
from paddle_compat.errors import DeviceError, DeviceMemoryError, RangeError, UnsupportError
from paddle_compat.export.files import export_onnx
from paddle_compat.feeding.array_type import array
from paddle_compat.feeding.columns import from_columns
from paddle_compat.feeding.converter import DataProviderConverter
from paddle_compat.feeding.errors import SampleError, WorkerError
from paddle_compat.feeding.feeder import Feeder
from paddle_compat.feeding.input_types import (
    InputType,
    dense_vector,
    dense_vector_sequence,
    dense_vector_sub_sequence,
    integer_value,
    integer_value_sequence,
    integer_value_sub_sequence,
    sparse_binary_vector,
    sparse_binary_vector_sequence,
    sparse_binary_vector_sub_sequence,
    sparse_float_vector,
    sparse_float_vector_sequence,
    sparse_float_vector_sub_sequence,
)
from paddle_compat.feeding.mapping import item_rng
from paddle_compat.feeding.plan import Budget
from paddle_compat.feeding.provider.declaration import CacheType, provider
from paddle_compat.flags import initPaddle
from paddle_compat.models.model import load_model

__all__ = [
    "Arguments",
    "Array",
    "Budget",
    "CacheType",
    "DataProviderConverter",
    "DeviceError",
    "DeviceMemoryError",
    "Feeder",
    "IVector",
    "InputType",
    "Matrix",
    "RangeError",
    "SampleError",
    "UnsupportError",
    "Vector",
    "WorkerError",
    "array",
    "dense_vector",
    "dense_vector_sequence",
    "dense_vector_sub_sequence",
    "empty_cache",
    "export_onnx",
    "from_columns",
    "initPaddle",
    "integer_value",
    "integer_value_sequence",
    "integer_value_sub_sequence",
    "item_rng",
    "load_model",
    "provider",
    "sparse_binary_vector",
    "sparse_binary_vector_sequence",
    "sparse_binary_vector_sub_sequence",
    "sparse_float_vector",
    "sparse_float_vector_sequence",
    "sparse_float_vector_sub_sequence",
]
