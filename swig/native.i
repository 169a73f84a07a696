// The module `paddle_compat._native`. The build adds the packer's interface files after this one.

%begin %{
#define PADDLE_COMPAT_IMPORTS_NUMPY
#include "python/numpy_api.h"
// SWIG gives every wrapper the same parameters, and casts its functions to one type.
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wcast-function-type"
%}

%{
#include "core/transfer.h"
#include "python/arrays.h"
#include "python/devices.h"
#include "python/dlpack.h"
#include "python/dtypes.h"
#include "python/errors.h"
#include "python/exports.h"
#include "python/factories.h"
#include "python/objects.h"
#include "python/parameters.h"
#include "python/protocols.h"

using namespace paddle_compat;
%}

%init %{
  if (_import_array() < 0) return -1;
  install_interpreter_lock();
  hide_pointer_members(SwigPyObject_Type());
%}

%include "errors.i"
%include "conversions.i"
%include "objects.i"
%include "members.i"
%include "storage.i"
%include "sparse.i"
%include "matrix.i"
%include "vector.i"
%include "array.i"
%include "arguments.i"

%init %{
  reveal_signatures(m);
%}
