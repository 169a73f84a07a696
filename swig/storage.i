// Storage is private to the package: it is how devices, layers and the feeder share memory.

%property(Storage, device, "The GPU, or None for the host.", device_object(object->device()))
%property(Storage, handle, "", to_python(std::size_t{object->handle()}))
%property(Storage, offset, "", to_python(object->offset()))
%property(Storage, nbytes, "", to_python(object->nbytes()))
%property(Storage, owner, "What keeps the memory alive.",
          owned_object(object->owner()) ? Ref::borrow(owned_object(object->owner()))
                                        : wrap(*object))
%property(Storage, host_copy, "A read-only mirror of device bytes on the host, or None.",
          wrap_or_none(object->host_copy()))

// SWIG's own constructor takes two steps, and `__new__` alone would leave an object that crashes.
%nodefaultctor paddle_compat::Storage;
%feature("python:tp_new") paddle_compat::Storage "new_storage";
%feature("python:tp_init") paddle_compat::Storage "nothing_to_initialise";

namespace paddle_compat {

%feature("docstring") Storage "A range of bytes in a shared block, on the host or on a GPU.";
class Storage {
 public:
  Storage slice(std::size_t offset, std::size_t nbytes) const;
  void drop_host_copy() const;
};

Ref take_dlpack(PyObject* capsule);

}  // namespace paddle_compat
