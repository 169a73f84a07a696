#include "compute/queues.h"

#include "compute/threads.h"

namespace paddle_compat::compute {

namespace {

void run_step(const Step& step) {
  if (const auto* product = std::get_if<Product>(&step)) return gemm_on_this_thread(*product);
  const Launch& call = *std::get_if<Launch>(&step);
  if (call.rows == 0) return;
  call.kernel->functions[instruction_set()](Tile{0, call.rows, 0, call.cols, call.cols},
                                            call.arguments);
}

}  // namespace

Effort effort_of(const std::vector<Queue>& queues) {
  Effort effort;
  for (const Queue& queue : queues) {
    for (const Step& step : queue) {
      if (const auto* call = std::get_if<Launch>(&step)) effort.cells += call->rows * call->cols;
      if (const auto* p = std::get_if<Product>(&step)) effort.multiplies += p->m * p->n * p->k;
    }
  }
  return effort;
}

void run_queues(const std::vector<Queue>& queues) {
  const SingleThreadedBlas single_threaded;
  for_each_range(static_cast<Index>(queues.size()), 1, thread_count(), [&](Index first, Index last) {
    for (Index i = first; i < last; ++i) {
      for (const Step& step : queues[i]) run_step(step);
    }
  });
}

}  // namespace paddle_compat::compute
