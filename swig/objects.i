// Defines `python/objects.h`, with the type descriptors that only the wrapper has.

%define %bridge(CLASS, DESCRIPTION)
%header %{
namespace paddle_compat {

template <>
Ref wrap<CLASS>(CLASS value) {
  auto owned = std::make_unique<CLASS>(std::move(value));
  Ref object(SWIG_Python_NewPointerObj(nullptr, owned.get(), SWIGTYPE_p_paddle_compat__##CLASS,
                                       SWIG_POINTER_OWN));
  owned.release();
  return object;
}

template <>
CLASS* unwrap<CLASS>(PyObject* object) {
  auto* data = static_cast<SwigPyClientData*>(SWIGTYPE_p_paddle_compat__##CLASS->clientdata);
  if (!PyObject_TypeCheck(object, data->pytype)) return nullptr;
  return static_cast<CLASS*>(reinterpret_cast<SwigPyObject*>(object)->ptr);
}

template <>
CLASS& expect<CLASS>(PyObject* object, const char* name) {
  if (CLASS* value = unwrap<CLASS>(object)) return *value;
  throw TypeError(message(name, " must be ", DESCRIPTION, ", got ", describe(object)));
}

}  // namespace paddle_compat
%}
%enddef

%bridge(Storage, "a Storage")
%bridge(Matrix, "a Matrix")
%bridge(Vector, "a Vector")
%bridge(IVector, "an IVector")
%bridge(Array, "an Array")
%bridge(Arguments, "an Arguments")
