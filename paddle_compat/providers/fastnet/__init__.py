"""fastnet's data providers. Cases are in columns, and minibatches are cut on the device."""

from paddle_compat.providers.fastnet._arguments import iter_arguments, reader, to_arguments
from paddle_compat.providers.fastnet._chunks import (
    BatchData,
    CifarDataProvider,
    CroppedCifarDataProvider,
    DataProvider,
    IntermediateDataProvider,
    MemoryDataProvider,
)
from paddle_compat.providers.fastnet._device import (
    DeviceArray,
    copy_to_gpu,
    gpu_partial_copy_to,
    logreg_cost_multiview,
)
from paddle_compat.providers.fastnet._imagenet import ImageNetDataProvider
from paddle_compat.providers.fastnet._parallel import ParallelDataProvider
from paddle_compat.providers.fastnet._registry import (
    from_class,
    get_by_name,
    register_data_provider,
)

__all__ = [
    "BatchData",
    "CifarDataProvider",
    "CroppedCifarDataProvider",
    "DataProvider",
    "DeviceArray",
    "ImageNetDataProvider",
    "IntermediateDataProvider",
    "MemoryDataProvider",
    "ParallelDataProvider",
    "copy_to_gpu",
    "from_class",
    "get_by_name",
    "gpu_partial_copy_to",
    "iter_arguments",
    "logreg_cost_multiview",
    "reader",
    "register_data_provider",
    "to_arguments",
]
