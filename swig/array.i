%container(Array)
%array(Array)
%property(Array, shape, "The size of each axis. The first runs over the samples.",
          tuple_of(object->shape()))
%property(Array, _dtype_name, "", to_python(std::string(info(object->dtype()).name)))

namespace paddle_compat {

%feature("docstring") Array "The slot of an `array` field: any dtype and shape, on the CPU or a GPU.

It has a length, items and iteration. `np.asarray` and DLPack share its memory.";
class Array {
 public:
  %extend {
    static Array _from_storage(const Storage& storage, PyObject* dtype, PyObject* shape) {
      return Array(storage, dtype_from(dtype), shape_from(shape));
    }

    // From the bytes that `_bytes` gave.
    static Array _from_bytes(PyObject* bytes, PyObject* dtype, PyObject* shape) {
      return Array(storage_of_bytes(bytes), dtype_from(dtype), shape_from(shape));
    }

    Ref _bytes() { return bytes_of($self->storage()); }
  }
};

Ref dtype_names();

}  // namespace paddle_compat
