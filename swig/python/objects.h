// The core classes as Python objects. `objects.i` defines these, since they need SWIG's runtime.
#pragma once

#include "python/ref.h"

#include "core/arguments.h"

namespace paddle_compat {

// For T among Storage, Matrix, Vector, IVector and Arguments.
template <class T>
Ref wrap(T value);

// What `object` wraps, valid for as long as the object is; null if it is not a T.
template <class T>
T* unwrap(PyObject* object);

}  // namespace paddle_compat
