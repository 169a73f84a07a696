// The members that the slot classes have in common. In all the interface files, a docstring
// opens with the signature that `help` and `inspect` show.

// A read-only attribute. EXPRESSION gives a Ref, and `object` in it is the C++ object.
%define %property(CLASS, NAME, TEXT, EXPRESSION...)
%{
static PyObject* paddle_compat_##CLASS##_##NAME##_get(const CLASS* object) {
  return (EXPRESSION).release();
}
%}
%extend paddle_compat::CLASS {
  %feature("docstring") NAME TEXT;
  PyObject* const NAME;
}
%enddef

// What makes a class feel like a Python container. It goes before the class.
%define %container(CLASS)
%nodefaultctor paddle_compat::CLASS;
%feature("python:tp_new") paddle_compat::CLASS "refuse_new";
%feature("python:tp_repr") paddle_compat::CLASS "slot_repr";
%feature("python:tp_iter") paddle_compat::CLASS %str(Protocols<CLASS>::iterate);
%feature("python:sq_length") paddle_compat::CLASS %str(Protocols<CLASS>::length);
%feature("python:sq_item") paddle_compat::CLASS %str(Protocols<CLASS>::item);
%feature("python:mp_subscript") paddle_compat::CLASS %str(Protocols<CLASS>::subscript);
%feature("python:mp_ass_subscript") paddle_compat::CLASS %str(Protocols<CLASS>::assign);

%extend paddle_compat::CLASS {
  %feature("docstring") to "to($self, device)
--

This object on a device such as 'cpu', 'gpu' or 'cuda:1'. What is there already is shared.";
  paddle_compat::CLASS to(PyObject* device) { return moved_to(*$self, named_device(device)); }

  %feature("docstring") __reduce__ "__reduce__($self)
--

Support for `pickle` and `copy`. The object comes back on the device that it was on.";
  paddle_compat::Ref __reduce__(PyObject* this_object) {
    return call_python("pickling", "reduce", this_object);
  }
}
%enddef

// What Matrix, Vector, IVector and Array offer to other array libraries.
%define %array(CLASS)
%property(CLASS, dtype, "The NumPy type of the values.", numpy_dtype(dtype_of(*object)))
%property(CLASS, device, "Where the values are: 'cpu', 'cuda:0', 'opencl:0' and so on.",
          to_python(device_name(object->device())))
%property(CLASS, __cuda_array_interface__, "The CUDA Array Interface, version 3.",
          cuda_array_interface(*object))
%property(CLASS, _storage, "", wrap(object->storage()))

%extend paddle_compat::CLASS {
  %feature("docstring") isGpu "isGpu($self)
--

Whether the values are on a GPU.";
  bool isGpu() { return $self->is_gpu(); }

  paddle_compat::Ref __array__(PyObject* dtype = nullptr, PyObject* copy = nullptr) {
    return array_protocol(values_of(*$self, "np.asarray"), dtype, copy);
  }

  %feature("docstring") __dlpack__
      "__dlpack__($self, stream=None, max_version=None, dl_device=None, copy=None)
--

A DLPack capsule of the values, for functions such as `torch.from_dlpack`.";
  paddle_compat::Ref __dlpack__(PyObject* stream = nullptr, PyObject* max_version = nullptr,
                                PyObject* dl_device = nullptr, PyObject* copy = nullptr) {
    return export_dlpack(exportable(*$self), stream, max_version, dl_device, copy);
  }

  %feature("docstring") __dlpack_device__ "__dlpack_device__($self)
--

Where the values are, as DLPack's pair of a device type and an index.";
  paddle_compat::Ref __dlpack_device__() { return dlpack_device($self->device()); }
}
%enddef

// What lets a class stand on another library's memory.
%define %shares(CLASS)
%extend paddle_compat::CLASS {
  %feature("docstring") from_array "from_array(array)
--

Share the memory of a NumPy, PyTorch, CuPy or PyCUDA array, on whichever device it is.

The array must be writable, C-contiguous and of this class's dtype. A matrix takes the first
dimension as its rows.";
  static paddle_compat::Ref from_array(PyObject* array) {
    return call_python("exchange", "share", to_python(std::string(#CLASS)).get(), array);
  }

  %feature("docstring") __array__ "__array__($self, dtype=None, copy=None)
--

Support for `np.asarray`, which shares the memory. The values must be dense and on the CPU.";
}
%enddef
