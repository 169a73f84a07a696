// The double of cuBLAS: a column-major product that is queued like any kernel.
#include <algorithm>

#include "machine.h"

using namespace machine;

namespace {

enum Status { kSuccess = 0, kNotInitialized = 1, kInvalidValue = 7 };

struct Handle {
  CUcontext context;
  CUstream stream;
};

// A stored matrix, checked as cuBLAS checks it and against its allocation.
float* matrix(const float* values, int rows, int cols, int stride) {
  require(rows > 0 && cols > 0 && stride >= rows);
  const size_t count = size_t(cols - 1) * stride + rows;
  const auto address = reinterpret_cast<CUdeviceptr>(values);
  return reinterpret_cast<float*>(device_bytes(address, count * sizeof(float)));
}

// op(values), column by column with no gaps.
std::vector<float> gather(const float* values, int rows, int cols, size_t stride, bool transpose) {
  std::vector<float> dense(size_t(rows) * cols);
  for (size_t col = 0; col < size_t(cols); ++col) {
    for (size_t row = 0; row < size_t(rows); ++row) {
      dense[col * rows + row] = transpose ? values[row * stride + col] : values[col * stride + row];
    }
  }
  return dense;
}

}  // namespace

extern "C" {

Status cublasCreate_v2(Handle** handle) {
  return api([&] { *handle = new Handle{current_context(), nullptr}; }) ? kNotInitialized : kSuccess;
}

Status cublasSetStream_v2(Handle* handle, CUstream stream) {
  handle->stream = stream;
  return kSuccess;
}

Status cublasSetMathMode(Handle*, int mode) { return mode == 0 ? kSuccess : kInvalidValue; }

Status cublasSgemm_v2(Handle* handle, int trans_a, int trans_b, int m, int n, int k,
                      const float* alpha_address, const float* a, int lda, const float* b, int ldb,
                      const float* beta_address, float* c, int ldc) {
  const CUresult status = api([&] {
    require(handle->context == current_context());
    matrix(a, trans_a ? k : m, trans_a ? m : k, lda);
    matrix(b, trans_b ? n : k, trans_b ? k : n, ldb);
    matrix(c, m, n, ldc);
    resolve(handle->stream)->enqueue([=, alpha = *alpha_address, beta = *beta_address] {
      const std::vector<float> left = gather(a, m, k, lda, trans_a);
      const std::vector<float> right = gather(b, k, n, ldb, trans_b);
      std::vector<float> sums(m);
      for (size_t col = 0; col < size_t(n); ++col) {
        std::fill(sums.begin(), sums.end(), 0.0f);
        for (size_t step = 0; step < size_t(k); ++step) {
          const float factor = right[col * k + step];
          for (int row = 0; row < m; ++row) sums[row] += left[step * m + row] * factor;
        }
        float* out = c + col * ldc;
        for (int row = 0; row < m; ++row) {
          out[row] = alpha * sums[row] + (beta == 0.0f ? 0.0f : beta * out[row]);
        }
      }
    });
  });
  return status ? kInvalidValue : kSuccess;
}

}  // extern "C"
