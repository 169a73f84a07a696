// How arguments and results cross. An error names the parameter.

%feature("compactdefaultargs");

%typemap(in) std::size_t { %guarded($1 = count_from($input, "$1_name");) }
%typemap(in) std::int64_t { %guarded($1 = index_from($input, "$1_name");) }
%typemap(in) bool { %guarded($1 = flag_from($input, "$1_name");) }
%typemap(in) float { %guarded($1 = number_from<float>($input, {"$1_name"});) }
// The Python object that a method was called on.
%typemap(in, numinputs=0) PyObject* this_object "$1 = self;"

%typemap(out) std::size_t "$result = PyLong_FromSize_t($1);"
%typemap(out) paddle_compat::Ref "$result = $1.release();"
%feature("novaluewrapper") paddle_compat::Ref;

%define %wrapped_class(CLASS)
%typemap(in) const paddle_compat::CLASS& {
  %guarded($1 = &expect<paddle_compat::CLASS>($input, "$1_name");)
}
%enddef

namespace paddle_compat {
class Ref;
class Storage;
class Matrix;
class Vector;
class IVector;
class Array;
class Arguments;
}

%wrapped_class(Storage)
%wrapped_class(Matrix)
%wrapped_class(Vector)
%wrapped_class(IVector)
%wrapped_class(Array)
%wrapped_class(Arguments)
