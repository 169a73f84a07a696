// Matrix products: small and thin ones by `wide/gemm.h`, the others by the BLAS that NumPy has loaded.
#pragma once

#include "compute/registry.h"

namespace paddle_compat::compute {

struct Blas {
  void* sgemm = nullptr;
  bool wide_integers = false;
  // Null for a library whose threads cannot be set; it then splits the products itself.
  int (*get_threads)() = nullptr;
  void (*set_threads)(int) = nullptr;
};

void use_blas(const Blas& library);

// Row-major `out = alpha * op(a) * op(b) + beta * out`, where op(a) is m x k and op(b) is k x n.
struct Product {
  const float *a, *b;
  float* out;
  Index a_stride, b_stride, out_stride;
  bool trans_a, trans_b;
  Index m, n, k;
  float alpha, beta;
};

void gemm(const Product& product);

// Our own products, for the instruction sets that have them. They take an `alpha` of 1 and a `beta`
// of 0 or 1.
extern void (*own_gemm[kInstructionSets])(const Product&);

// Holds the library to one thread while any product runs. Its own threads spin when they are idle,
// and would fight ours for the cores.
struct SingleThreadedBlas {
  SingleThreadedBlas();
  ~SingleThreadedBlas();
};

// Does the whole product on the calling thread. The caller holds a `SingleThreadedBlas`, and has
// other work for the other threads.
void gemm_on_this_thread(const Product& product);

}  // namespace paddle_compat::compute
