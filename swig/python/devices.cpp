#include "python/devices.h"

#include <unordered_map>

#include "core/storage.h"
#include "python/parameters.h"

namespace paddle_compat {

namespace {

using Number = unsigned long long;  // the format unit "K"

Number address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

class PythonDevice final : public Device {
 public:
  explicit PythonDevice(Ref device) : device_(device), name_(utf8(device.attr("name").get())) {}

  const Ref& object() const { return device_; }
  const std::string& name() const override { return name_; }

  Storage allocate(std::size_t nbytes) override {
    Ref allocation = call("allocate", "(K)", nbytes);
    Number handle = PyLong_AsUnsignedLongLong(allocation.attr("handle").get());
    if (PyErr_Occurred()) throw PythonError();
    return Storage(this, handle, 0, nbytes, python_owner(allocation.get()));
  }

  void write(const Storage& target, const void* source) override {
    call("write", "KKKK", target.handle(), target.offset(), address(source), target.nbytes());
  }

  void read(const Storage& source, void* target) override {
    call("read", "KKKK", source.handle(), source.offset(), address(target), source.nbytes());
  }

  void copy(const Storage& target, const Storage& source) override {
    call("copy", "KKKKK", target.handle(), target.offset(), source.handle(), source.offset(),
         target.nbytes());
  }

  void zero(const Storage& target) override {
    call("zero", "KKK", target.handle(), target.offset(), target.nbytes());
  }

 private:
  template <class... Numbers>
  Ref call(const char* method, const char* format, Numbers... numbers) const {
    return Ref(PyObject_CallMethod(device_.get(), method, format, Number(numbers)...));
  }

  Ref device_;
  std::string name_;
};

}  // namespace

Device* device_from(PyObject* device) {
  // Never destroyed, since storage points to its device until the process ends.
  static auto* const known = new std::unordered_map<PyObject*, PythonDevice>();

  if (!is_given(device)) return nullptr;
  if (auto found = known->find(device); found != known->end()) return &found->second;
  Ref object = Ref::borrow(device);
  if (!flag_from(object.attr("is_gpu").get(), "is_gpu")) return nullptr;
  PythonDevice adapter(object);
  return &known->emplace(device, std::move(adapter)).first->second;
}

Ref device_object(Device* device) {
  return device ? static_cast<PythonDevice*>(device)->object() : none();
}

Device* named_device(PyObject* name) {
  Ref get_device = import_from("paddle_compat.devices", "get_device");
  return device_from(Ref(PyObject_CallOneArg(get_device.get(), name)).get());
}

Device* default_gpu() { return named_device(to_python(std::string("gpu")).get()); }

bool wants_gpu(PyObject* use_gpu) {
  if (is_given(use_gpu)) return flag_from(use_gpu, "useGpu");
  static PyObject* is_using_gpu = nullptr;
  if (!is_using_gpu) is_using_gpu = import_from("paddle_compat.flags", "isUsingGpu").release();
  return Ref(PyObject_CallNoArgs(is_using_gpu)).get() == Py_True;
}

}  // namespace paddle_compat
