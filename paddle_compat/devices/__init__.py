"""The CPU, CUDA and OpenCL behind one small interface."""
