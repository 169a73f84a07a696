// The devices of `paddle_compat.devices`, as the core sees them.
#pragma once

#include "python/ref.h"

#include "core/device.h"

namespace paddle_compat {

// From a Python `Device`. None and the CPU are the host, which is null.
Device* device_from(PyObject* device);
// None for the host.
Ref device_object(Device* device);

// From whatever `get_device` takes.
Device* named_device(PyObject* name);
// What `--use_gpu=1` means.
Device* default_gpu();
// From a `useGpu` argument; left out or None, it follows `--use_gpu`.
bool wants_gpu(PyObject* use_gpu);
inline Device* chosen_device(PyObject* use_gpu) {
  return wants_gpu(use_gpu) ? default_gpu() : nullptr;
}

}  // namespace paddle_compat
