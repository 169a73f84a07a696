// The double of libcuda: capturing a stream's work, and launching it again as a graph.
#include <memory>
#include <utility>

#include "machine.h"

using namespace machine;

// A launch shares the work, since a graph may be destroyed while it is still queued.
struct CUgraphExec_st {
  std::shared_ptr<CUgraph_st> graph;
  CUcontext context;
};

extern "C" {

// For tests: the graphs of both forms that exist.
int double_graphs = 0;

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return api([&] { std::swap(*mode, capture_mode); }, 0);
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return api([&] {
    CUstream stream = resolve(handle);
    require(stream != &stream->context->default_stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture = new CUgraph_st{{}, mode};
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return api([&] {
    std::unique_ptr<CUgraph_st> captured(std::exchange(resolve(handle)->capture, nullptr));
    *graph = nullptr;
    require(bool(captured), CUDA_ERROR_ILLEGAL_STATE);
    require(!captured->is_spoilt, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    *graph = captured.release();
    ++double_graphs;
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return api([&] {
    require(graph);
    *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph), current_context()};
    ++double_graphs;
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return api([&] {
    require(executable->context == current_context(), CUDA_ERROR_INVALID_CONTEXT);
    resolve(stream)->enqueue([graph = executable->graph] {
      for (const auto& work : graph->work) work();
    });
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return api([&] {
    delete graph;
    --double_graphs;
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return api([&] {
    delete executable;
    --double_graphs;
  });
}

}  // extern "C"
