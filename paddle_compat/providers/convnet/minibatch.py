"""cuda-convnet's C++ `Data` and `DataProvider`: matrices of cases, and slices of them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from paddle_compat.providers._checks import matrix, whole

__all__ = ["CPUData", "Data", "DataProvider"]


class Data:
    """float32 matrices with one case in each column, all in the same memory order."""

    def __init__(self, matrices: Iterable[ArrayLike]) -> None:
        arrays = [matrix(f"matrix {index}", values) for index, values in enumerate(matrices)]
        if not arrays:
            raise ValueError("Data needs at least one matrix")
        widths = [array.shape[1] for array in arrays]
        if len(set(widths)) > 1 or not widths[0]:
            raise ValueError(f"the matrices need one number of cases, above 0, but have {widths}")
        # A single row or column is in both orders at once.
        orders = {abs(a.strides[0]) < abs(a.strides[1]) for a in arrays if min(a.shape) > 1}
        if len(orders) > 1:
            raise ValueError("some of the matrices are in C order and some in Fortran order")
        self._matrices = arrays
        self._is_transposed = orders == {True}

    def __repr__(self) -> str:
        return f"<Data {[array.shape for array in self._matrices]}>"

    def __len__(self) -> int:
        return len(self._matrices)

    def __getitem__(self, index: int) -> np.ndarray:
        if not 0 <= whole("the index", index) < len(self):
            raise IndexError(f"there is no matrix {index} among {len(self)}")
        return self._matrices[int(index)]

    def getSize(self) -> int:
        """The number of matrices."""
        return len(self)

    @overload
    def getData(self) -> list[np.ndarray]: ...

    @overload
    def getData(self, i: int) -> np.ndarray: ...

    def getData(self, i: int | None = None) -> list[np.ndarray] | np.ndarray:
        """Matrix `i`, or a list of all the matrices."""
        return list(self._matrices) if i is None else self[i]

    def getNumCases(self) -> int:
        """The number of cases, which are the columns of each matrix."""
        return self._matrices[0].shape[1]

    def isTrans(self) -> bool:
        """True for Fortran order. The cases are the columns either way."""
        return self._is_transposed

    def _copy_of_cases(self, start: int, stop: int) -> Data:
        cases = (array[:, start:stop] for array in self._matrices)
        part = Data(np.array(one, order="F" if self._is_transposed else "C") for one in cases)
        part._is_transposed = self._is_transposed
        return part


CPUData = Data


class DataProvider:
    """Cuts `Data` into minibatches, in order. The last one may be short."""

    def __init__(self, minibatchSize: int) -> None:
        self._size = whole("minibatchSize", minibatchSize, 1)
        self._data: Data | None = None

    def __getitem__(self, idx: int) -> Data:
        return self.getMinibatch(idx)

    def setData(self, data: Data | Iterable[ArrayLike]) -> None:
        self._data = data if isinstance(data, Data) else Data(data)

    def clearData(self) -> None:
        self._data = None

    def getMinibatchSize(self) -> int:
        return self._size

    def getNumCases(self) -> int:
        return self._require_data().getNumCases()

    def getNumMinibatches(self) -> int:
        return -(-self.getNumCases() // self._size)

    def getNumCasesInMinibatch(self, idx: int) -> int:
        return min(self._size, self.getNumCases() - self._first_case(idx))

    def getMinibatch(self, idx: int) -> Data:
        start = self._first_case(idx)
        return self.getDataSlice(start, start + self._size)

    def getDataSlice(self, startCase: int, endCase: int) -> Data:
        """A copy of the cases from `startCase` up to `endCase`, or to the end if that is nearer."""
        cases = self.getNumCases()
        start, stop = whole("startCase", startCase), min(whole("endCase", endCase), cases)
        if not 0 <= start < stop:
            raise IndexError(f"cannot take cases {startCase} up to {endCase} of {cases}")
        return self._require_data()._copy_of_cases(start, stop)

    def _first_case(self, idx: int) -> int:
        count = self.getNumMinibatches()
        if not 0 <= whole("idx", idx) < count:
            raise IndexError(f"there is no minibatch {idx} among {count}")
        return int(idx) * self._size

    def _require_data(self) -> Data:
        if self._data is None:
            raise RuntimeError("the provider has no data; call setData() first")
        return self._data
