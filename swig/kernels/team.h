// The words of TEAM kernels: see README.md. On the CPU a team has one member. On a GPU the kernel's
// body is moved into its entry, which declares `shared`.

#if defined(__OPENCL_VERSION__)
#define MEMBERS 256
#define MEMBER ((int)get_local_id(0))
#define MEET barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define LOCAL __local
#elif defined(__CUDACC__)
#define MEMBERS 256
#define MEMBER ((int)threadIdx.x)
#define MEET __syncthreads()
#define LOCAL
#else
#define MEMBERS 1
#define MEMBER 0
#define MEET (void)0
#endif

#define TEAM HELPER void
#define TEAM_ROW CELL
#define SHARE_OUT(i, count) for (Index i = MEMBER; i < (count); i += MEMBERS)

#if MEMBERS == 1
#define TEAM_REDUCE(Type, value, COMBINE) MEET
#else
#define TEAM_SIDE 16
#define TEAM_SCRATCH (MEMBERS + TEAM_SIDE)
// Two rounds, in a fixed order. Each has a part of `shared` to itself, so a reduction may start
// while some members still read the result of the one before.
#define TEAM_REDUCE(Type, value, COMBINE)                                                    \
  {                                                                                          \
    LOCAL Type* posted = (LOCAL Type*)shared;                                                \
    posted[MEMBER] = value;                                                                  \
    MEET;                                                                                    \
    if (MEMBER < TEAM_SIDE) {                                                                \
      for (int k = MEMBER + TEAM_SIDE; k < MEMBERS; k += TEAM_SIDE) {                        \
        value = COMBINE(value, posted[k]);                                                   \
      }                                                                                      \
      posted[MEMBERS + MEMBER] = value;                                                      \
    }                                                                                        \
    MEET;                                                                                    \
    value = posted[MEMBERS];                                                                 \
    for (int k = MEMBERS + 1; k < TEAM_SCRATCH; ++k) value = COMBINE(value, posted[k]);      \
  }
#endif

#define TEAM_ADD(a, b) ((a) + (b))
#define TEAM_SUM(value) TEAM_REDUCE(float, value, TEAM_ADD)
#define TEAM_MAX(value) TEAM_REDUCE(float, value, fmaxf)

// `out = vector @ matrix`, or `+=` with `keep`. Each member writes the columns of its share.
HELPER void multiply_row(FLOATS out, bool keep, CONST_FLOATS vector, CONST_FLOATS matrix,
                         Index depth, Index width) {
#if MEMBERS == 1
  for (Index i = 0; !keep && i < width; ++i) out[i] = 0.0f;
  for (Index k = 0; k < depth; ++k) {
    const float factor = vector[k];
    for (Index i = 0; i < width; ++i) out[i] += factor * matrix[k * width + i];
  }
#else
  SHARE_OUT(i, width) {
    float sum = keep ? out[i] : 0.0f;
#if defined(__CUDACC__)
#pragma unroll 16  // so that many loads are under way at once
#endif
    for (Index k = 0; k < depth; ++k) sum += vector[k] * matrix[k * width + i];
    out[i] = sum;
  }
#endif
}
