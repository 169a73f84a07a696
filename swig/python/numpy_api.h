// Python's and NumPy's C interfaces. Include this in place of their own headers.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

// Built against NumPy 2, the module also runs on 1.26.
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL paddle_compat_numpy_api
#ifndef PADDLE_COMPAT_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
