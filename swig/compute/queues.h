// Lists of launches and products that run side by side, each list on one thread.
//
// A chain of small operations then stays in one core's cache, and the threads meet only at the end.
#pragma once

#include <variant>
#include <vector>

#include "compute/gemm.h"
#include "compute/registry.h"

namespace paddle_compat::compute {

constexpr size_t kMostArguments = 48;

struct Launch {
  const Kernel* kernel;
  Index rows, cols;
  Argument arguments[kMostArguments];
};

using Step = std::variant<Launch, Product>;
using Queue = std::vector<Step>;

struct Effort {
  Index cells = 0, multiplies = 0, bytes = 0;
};

Effort effort_of(const std::vector<Queue>& queues);

void run_queues(const std::vector<Queue>& queues);

}  // namespace paddle_compat::compute
