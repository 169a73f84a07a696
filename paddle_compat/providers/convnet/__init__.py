"""cuda-convnet's data providers. Cases are in columns.

The original has two unrelated classes named `DataProvider`. `minibatch` has the C++ one, which
slices matrices. `data` and `convdata` have the Python ones, which read pickled batches.
"""

from paddle_compat.providers.convnet import convdata, data, minibatch
from paddle_compat.providers.convnet._arguments import iter_arguments, reader, to_arguments
from paddle_compat.providers.convnet._scoring import multiview_cost
from paddle_compat.providers.convnet.data import DataProviderException, UnpickleError
from paddle_compat.providers.convnet.minibatch import CPUData, Data

__all__ = [
    "CPUData",
    "Data",
    "DataProviderException",
    "UnpickleError",
    "convdata",
    "data",
    "iter_arguments",
    "minibatch",
    "multiview_cost",
    "reader",
    "to_arguments",
]
