// Moves slots between devices. What is on the device already is shared, not copied.
#pragma once

#include "core/arguments.h"

namespace paddle_compat {

Matrix moved_to(const Matrix& matrix, Device* device);

template <class T>
BasicVector<T> moved_to(const BasicVector<T>& vector, Device* device) {
  return vector.device() == device ? vector : BasicVector<T>(vector.storage().clone(device));
}

Array moved_to(const Array& array, Device* device);

// Start positions stay on the host.
Arguments moved_to(const Arguments& arguments, Device* device);

}  // namespace paddle_compat
