// What a module of the nvcc double shows the driver double, for each kernel.
#pragma once

constexpr unsigned kMostThreads = 1024;

struct KernelEntry {
  unsigned long argument_bytes;
  void (*run)(unsigned blocks, unsigned threads, const char* arguments);
};
