#include "python/dlpack.h"

#include <memory>
#include <utility>

#include "python/devices.h"
#include "python/dlpack_abi.h"
#include "python/objects.h"
#include "python/parameters.h"

namespace paddle_compat {

namespace {

constexpr int kMostDimensions = 64;

struct Location {
  int type = dlpack::kCpu;
  int index = 0;
};

std::pair<int, int> pair_from(PyObject* pair, const char* name) {
  std::pair<int, int> numbers;
  if (!PyTuple_Check(pair) || PyTuple_GET_SIZE(pair) != 2) {
    throw TypeError(message(name, " must be a pair of integers, got ", describe(pair)));
  }
  if (!PyArg_ParseTuple(pair, "ii", &numbers.first, &numbers.second)) throw PythonError();
  return numbers;
}

Location location_from(PyObject* pair) {
  auto [type, index] = pair_from(pair, "dl_device");
  return {type, index};
}

Location location_of(Device* device) {
  return device ? location_from(dlpack_device(device).get()) : Location();
}

// What a consumer holds. Its deleter needs no GIL: the storage's owner takes it if it must.
template <class Managed>
struct Exported {
  Managed managed{};
  Storage storage;
  std::int64_t shape[Array::kMaxRank]{};
  std::int64_t strides[Array::kMaxRank]{};
};

template <class Managed>
void delete_if_unused(PyObject* capsule) {
  if (!PyCapsule_IsValid(capsule, Managed::kName)) return;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
  managed->deleter(managed);
}

template <class Managed>
Ref make_capsule(const Array& values, Location location, Managed header) {
  auto exported = std::make_unique<Exported<Managed>>();
  const Storage& storage = exported->storage = values.storage();
  int ndim = values.shape().size();
  std::int64_t stride = 1;
  for (int axis = ndim; axis-- > 0;) {
    exported->strides[axis] = stride;
    stride *= exported->shape[axis] = values.shape()[axis];
  }

  // Consumers tend to ignore the byte offset, so it is used only where handles are not addresses.
  bool is_address = location.type != dlpack::kOpenCl;
  std::uintptr_t data = storage.handle() + (is_address ? storage.offset() : 0);
  bool is_empty = storage.nbytes() == 0;
  header.tensor = {is_empty ? nullptr : reinterpret_cast<void*>(data),
                   location.type,
                   location.index,
                   ndim,
                   static_cast<std::uint8_t>(info(values.dtype()).kind),
                   static_cast<std::uint8_t>(8 * info(values.dtype()).size),
                   1,
                   exported->shape,
                   exported->strides,
                   is_address || is_empty ? 0 : storage.offset()};
  header.context = exported.get();
  header.deleter = [](Managed* self) { delete static_cast<Exported<Managed>*>(self->context); };
  exported->managed = header;

  Ref capsule(PyCapsule_New(&exported->managed, Managed::kName, delete_if_unused<Managed>));
  exported.release();
  return capsule;
}

Ref tuple_of(const std::int64_t* numbers, int count) {
  if (!numbers && count) return none();
  Ref tuple(PyTuple_New(count));
  for (int index = 0; index < count; ++index) {
    PyTuple_SET_ITEM(tuple.get(), index, Ref(PyLong_FromLongLong(numbers[index])).release());
  }
  return tuple;
}

template <class Managed>
Ref take(PyObject* capsule, Managed* managed, bool is_read_only) {
  const dlpack::Tensor& tensor = managed->tensor;
  if (tensor.ndim < 0 || tensor.ndim > kMostDimensions) {
    throw BufferError(message("a DLPack tensor cannot have ", tensor.ndim, " dimensions"));
  }
  if (PyCapsule_SetName(capsule, Managed::kUsedName) < 0) throw PythonError();
  // The producer's deleter may need Python, so it runs only as a Python object is released.
  Ref owner = wrap(Storage::on_host(nullptr, 0, Owner(managed, [](Managed* taken) {
                                      if (taken->deleter) taken->deleter(taken);
                                    })));
  using Number = unsigned long long;
  return Ref(Py_BuildValue("{sO sK sK s(ii) s(iii) sO sO sO}",
                           "owner", owner.get(),
                           "handle", Number(reinterpret_cast<std::uintptr_t>(tensor.data)),
                           "offset", Number(tensor.byte_offset),
                           "device", tensor.device_type, tensor.device_id,
                           "dtype", tensor.type_code, tensor.type_bits, tensor.type_lanes,
                           "shape", tuple_of(tensor.shape, tensor.ndim).get(),
                           "strides", tuple_of(tensor.strides, tensor.ndim).get(),
                           "read_only", is_read_only ? Py_True : Py_False));
}

}  // namespace

Ref dlpack_device(Device* device) {
  if (!device) return Ref(Py_BuildValue("ii", dlpack::kCpu, 0));
  return call_python("exchange", "dlpack_device", device_object(device).get());
}

Ref export_dlpack(Array values, PyObject* stream, PyObject* max_version, PyObject* dl_device,
                  PyObject* copy) {
  Device* device = values.device();
  Location location = location_of(device);
  bool is_copied = is_given(copy) && flag_from(copy, "copy");
  bool is_versioned = is_given(max_version) && pair_from(max_version, "max_version").first >= 1;

  Location wanted = is_given(dl_device) ? location_from(dl_device) : location;
  if (wanted.type != location.type || wanted.index != location.index) {
    bool may_copy = is_copied || !is_given(copy);
    if (wanted.type != dlpack::kCpu || wanted.index != 0 || !may_copy) {
      throw BufferError(message("memory on ", device_name(device), " cannot be exported to DLPack ",
                                "device (", wanted.type, ", ", wanted.index, ")",
                                may_copy ? "" : " without a copy"));
    }
    device = nullptr;
    location = wanted;
    is_copied = true;
  }
  if (!device && is_given(stream) && index_from(stream, "stream") != -1) {
    throw BufferError(message("host memory has no stream, got ", describe(stream)));
  }

  if (is_copied) values = Array(values.storage().clone(device), values.dtype(), values.shape());
  if (device) {
    Ref storage = wrap(values.storage());
    call_python("exchange", "prepare_export", storage.get(), stream ? stream : Py_None);
  }
  if (!is_versioned) return make_capsule(values, location, dlpack::Unversioned{});
  dlpack::Versioned header{};
  header.major = 1;
  header.flags = is_copied ? dlpack::kIsCopied : 0;
  return make_capsule(values, location, header);
}

Ref take_dlpack(PyObject* capsule) {
  using dlpack::Unversioned, dlpack::Versioned;
  if (PyCapsule_IsValid(capsule, Unversioned::kName)) {
    void* managed = PyCapsule_GetPointer(capsule, Unversioned::kName);
    return take(capsule, static_cast<Unversioned*>(managed), false);
  }
  if (!PyCapsule_IsValid(capsule, Versioned::kName)) {
    throw TypeError(message("expected an unused DLPack capsule, got ", describe(capsule)));
  }
  auto* managed = static_cast<Versioned*>(PyCapsule_GetPointer(capsule, Versioned::kName));
  if (managed->major != 1) {
    throw BufferError(message("DLPack version ", managed->major, " is not supported"));
  }
  return take(capsule, managed, managed->flags & dlpack::kReadOnly);
}

}  // namespace paddle_compat
