#include "compute/gemm.h"

#include <cstdint>
#include <mutex>
#include <optional>

#include "compute/threads.h"

namespace paddle_compat::compute {

namespace {

constexpr Index kMultipliesPerThread = 400'000;
constexpr int kRowMajor = 101, kPlain = 111, kTransposed = 112;

Blas blas;

std::mutex blas_mutex;
int blas_users = 0, saved_blas_threads = 1;

template <class Size>
void call_sgemm(const Product& p) {
  using Sgemm = void (*)(int, int, int, Size, Size, Size, float, const float*, Size, const float*,
                         Size, float, float*, Size);
  reinterpret_cast<Sgemm>(blas.sgemm)(kRowMajor, p.trans_a ? kTransposed : kPlain,
                                      p.trans_b ? kTransposed : kPlain, p.m, p.n, p.k, p.alpha, p.a,
                                      p.a_stride, p.b, p.b_stride, p.beta, p.out, p.out_stride);
}

Product rows_of(Product p, Index first, Index last) {
  p.a += p.trans_a ? first : first * p.a_stride;
  p.out += first * p.out_stride;
  p.m = last - first;
  return p;
}

Product columns_of(Product p, Index first, Index last) {
  p.b += p.trans_b ? first * p.b_stride : first;
  p.out += first;
  p.n = last - first;
  return p;
}

void scale_output(const Product& p) {
  for (Index row = 0; row < p.m; ++row) {
    float* values = p.out + row * p.out_stride;
    for (Index col = 0; col < p.n; ++col) values[col] = p.beta == 0 ? 0 : p.beta * values[col];
  }
}

bool suits_own_gemm(const Product& p) {
  if (!own_gemm[instruction_set()] || p.alpha != 1 || (p.beta != 0 && p.beta != 1)) return false;
  if (p.n == 1 && p.trans_a) return false;  // Ours would use one lane.
  // NumPy's BLAS may have been built without AVX-512, or not know the processor.
  if (instruction_set() == kAvx512) return true;
  // BLAS packs both operands in every call. That pays only for many rows and a `b` that outgrows the
  // cache, or if the values in a row of `a` lie a power of two apart, and so evict each other.
  const bool collides = p.trans_a && p.a_stride % 128 == 0;
  return p.m <= 32 || (p.k * p.n <= 100'000 && !collides);
}

}  // namespace

void (*own_gemm[kInstructionSets])(const Product&);

void use_blas(const Blas& library) { blas = library; }

SingleThreadedBlas::SingleThreadedBlas() {
  if (!blas.set_threads) return;
  const std::lock_guard<std::mutex> lock(blas_mutex);
  if (blas_users++ == 0 && (saved_blas_threads = blas.get_threads()) > 1) blas.set_threads(1);
}

SingleThreadedBlas::~SingleThreadedBlas() {
  if (!blas.set_threads) return;
  const std::lock_guard<std::mutex> lock(blas_mutex);
  if (--blas_users == 0 && saved_blas_threads > 1) blas.set_threads(saved_blas_threads);
}

void gemm_on_this_thread(const Product& product) {
  if (product.m == 0 || product.n == 0) return;
  if (product.k == 0) return scale_output(product);
  if (suits_own_gemm(product)) return own_gemm[instruction_set()](product);
  blas.wide_integers ? call_sgemm<int64_t>(product) : call_sgemm<int32_t>(product);
}

void gemm(const Product& product) {
  const bool is_own = suits_own_gemm(product) && product.k > 0;
  std::optional<SingleThreadedBlas> single_threaded;
  if (!is_own) single_threaded.emplace();
  const Index multiplies = product.m * product.n * product.k;
  const int parts = is_own || blas.set_threads ? parts_for(multiplies, kMultipliesPerThread) : 1;
  // Cutting by rows splits `a`, and cutting by columns splits `b`. Every part packs the whole of the
  // other operand again, so the larger one is the one to split.
  const bool by_rows = product.m >= product.n;
  for_each_range(by_rows ? product.m : product.n, by_rows ? 4 : 16, parts,
                 [&](Index first, Index last) {
                   const Product part =
                       by_rows ? rows_of(product, first, last) : columns_of(product, first, last);
                   is_own ? own_gemm[instruction_set()](part) : gemm_on_this_thread(part);
                 });
}

}  // namespace paddle_compat::compute
