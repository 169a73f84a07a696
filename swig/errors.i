// No C++ exception leaves a wrapper.

%define %guarded(STATEMENT...)
  try {
    STATEMENT
  } catch (const std::exception& error) {
    paddle_compat::set_python_error(error);
    SWIG_fail;
  }
%enddef

%exception {
  %guarded($action)
}
%allowexception;  // attributes too
