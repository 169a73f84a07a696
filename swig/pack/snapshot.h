// A copy of a reader's item that the reader can no longer change.
#pragma once

#include "python/ref.h"

namespace paddle_compat::pack {

// Copies arrays and the plain containers, shares what is immutable, and calls `copy_other` for
// everything else.
Ref snapshot(PyObject* item, PyObject* copy_other);

}  // namespace paddle_compat::pack
