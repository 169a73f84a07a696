// The words of the kernel dialect (see README.md) for C++, CUDA and OpenCL.
//
// Maths that kernels may call: expf, logf, log1pf, tanhf, powf, sqrtf, fabsf, floorf, fminf, fmaxf,
// isnan and INFINITY; and moderate_expf, which is expf for -80..80 only. On the CPU,
// `compute/vector_math.h` supplies forms that vectorise.
#ifndef KERNELS_PRELUDE_H
#define KERNELS_PRELUDE_H

#if defined(__OPENCL_VERSION__)
typedef long Index;
#define GLOBAL __global
#define HELPER static inline
#define expf exp
#define moderate_expf exp
#define logf log
#define log1pf log1p
#define tanhf tanh
#define powf pow
#define sqrtf sqrt
#define fabsf fabs
#define floorf floor
#define fminf fmin
#define fmaxf fmax
#elif defined(__CUDACC__)
typedef long long Index;
#define GLOBAL
#define HELPER static __device__ inline
#define moderate_expf expf
#else
typedef long long Index;
#define GLOBAL
// Forced, so that the body is compiled for the instruction set of the loop around it.
#define HELPER static inline __attribute__((always_inline, unused))
#endif

// Conditions are joined with `&` and `|` on purpose: `&&` and `||` branch, and stop vectorising.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wbitwise-conditional-parentheses"
#endif

typedef unsigned int Bits;

#define FLOATS GLOBAL float*
#define CONST_FLOATS GLOBAL const float*
#define INTS GLOBAL int*
#define CONST_INTS GLOBAL const int*

#define MAYBE_UNUSED __attribute__((unused))
#define CELL MAYBE_UNUSED Index row, MAYBE_UNUSED Index col, MAYBE_UNUSED Index cols
#define AT (row * cols + col)

#define MAP HELPER void
#define ROW_SUM HELPER float
#define ROW_MAX HELPER float
#define COLUMN_SUM HELPER float
#define SEGMENT_SUM HELPER float

#endif
