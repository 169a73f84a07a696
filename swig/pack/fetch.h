// Takes samples from random places in a list, faster than one by one.
#pragma once

#include "python/ref.h"

namespace paddle_compat::pack {

// `[items[i] for i in indices]` for a list or tuple, with the samples' contents on their way to
// the processor's cache.
Ref fetch(PyObject* items, PyObject* indices);

}  // namespace paddle_compat::pack
