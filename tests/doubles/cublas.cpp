// The double of cuBLAS: a column-major product that is queued like any kernel.
#include <algorithm>
#include <cstring>

#include "machine.h"

using namespace machine;

namespace {

enum Status { kSuccess = 0, kNotInitialized = 1, kInvalidValue = 7 };

struct Handle {
  CUcontext context;
  CUstream stream = nullptr;
  bool has_workspace = false;
  bool allows_tf32 = false;
};

constexpr size_t kHandleBytes = 1 << 20;  // the room that it takes to create one

// TF32 keeps ten bits of the mantissa.
void cut_to_tf32(std::vector<float>& values) {
  for (float& value : values) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits &= ~uint32_t{0} << 13;
    memcpy(&value, &bits, sizeof bits);
  }
}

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
  const CUresult status = api([&] {
    require(room() >= kHandleBytes);
    *handle = new Handle{current_context()};
  });
  return status ? kNotInitialized : kSuccess;
}

Status cublasSetStream_v2(Handle* handle, CUstream stream) {
  handle->stream = stream;
  handle->has_workspace = false;
  return kSuccess;
}

Status cublasSetWorkspace_v2(Handle* handle, void* workspace, size_t size) {
  const auto address = reinterpret_cast<CUdeviceptr>(workspace);
  handle->has_workspace = address % 256 == 0 && !api([&] { device_bytes(address, size); });
  return handle->has_workspace ? kSuccess : kInvalidValue;
}

Status cublasSetMathMode(Handle* handle, int mode) {
  handle->allows_tf32 = mode == 3;
  return mode == 0 || mode == 3 ? kSuccess : kInvalidValue;
}

Status cublasSgemm_v2(Handle* handle, int trans_a, int trans_b, int m, int n, int k,
                      const float* alpha_address, const float* a, int lda, const float* b, int ldb,
                      const float* beta_address, float* c, int ldc) {
  const CUresult status = api([&] {
    require(handle->context == current_context());
    // The real one would put allocations into the graph.
    require(handle->has_workspace || !resolve(handle->stream)->capture);
    const bool allows_tf32 = handle->allows_tf32;
    matrix(a, trans_a ? k : m, trans_a ? m : k, lda);
    matrix(b, trans_b ? n : k, trans_b ? k : n, ldb);
    matrix(c, m, n, ldc);
    resolve(handle->stream)->enqueue([=, alpha = *alpha_address, beta = *beta_address] {
      std::vector<float> left = gather(a, m, k, lda, trans_a);
      std::vector<float> right = gather(b, k, n, ldb, trans_b);
      if (allows_tf32) cut_to_tf32(left), cut_to_tf32(right);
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
