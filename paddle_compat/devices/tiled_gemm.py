"""A matrix product of our own, for a GPU whose BLAS library is not installed."""

from __future__ import annotations

from paddle_compat.devices.driver import Driver, Gemm
from paddle_compat.devices.gpu_source import GEMM_TILE, standalone_source
from paddle_compat.devices.tensor import Tensor

_TEXT = """
#define DEPTH 16
#define SIDE 16  // a group is SIDE x SIDE threads
#define OWN (GEMM_TILE / SIDE)  // and each thread owns OWN x OWN results

// Copies `values(first + i, base + step)` to `tile[step][i]`, reading along the stored rows.
#define LOAD(tile, values, stride, steps_are_rows, first, count)                         \\
  for (int cell = THREAD; cell < GEMM_TILE * DEPTH; cell += GROUP_SIZE) {                \\
    const int i = (steps_are_rows) ? cell % GEMM_TILE : cell / DEPTH;                    \\
    const int step = (steps_are_rows) ? cell / GEMM_TILE : cell % DEPTH;                 \\
    const Index outer = (first) + i, inner = base + step;                                \\
    const Index at = (steps_are_rows) ? inner * stride + outer : outer * stride + inner; \\
    tile[step][i] = outer < (count) && inner < k ? values[at] : 0.0f;                    \\
  }

KERNEL tiled_gemm(Index m, Index n, Index k, POINTER(CONST_FLOATS, a), Index a_stride,
                  POINTER(CONST_FLOATS, b), Index b_stride, POINTER(FLOATS, out), Index out_stride,
                  int trans_a, int trans_b, float alpha, float beta) {
  BIND(a); BIND(b); BIND(out);
  // One spare column keeps the transposing stores off a single memory bank.
  SHARED float a_tile[DEPTH][GEMM_TILE + 1];
  SHARED float b_tile[DEPTH][GEMM_TILE + 1];
  const Bits tiles = (Bits)((n + GEMM_TILE - 1) / GEMM_TILE);
  const Index top = (Index)(GROUP / tiles) * GEMM_TILE, left = (Index)(GROUP % tiles) * GEMM_TILE;
  const int x = THREAD % SIDE, y = THREAD / SIDE;
  float sums[OWN][OWN] = {{0.0f}};
  for (Index base = 0; base < k; base += DEPTH) {
    LOAD(a_tile, a, a_stride, trans_a, top, m)
    LOAD(b_tile, b, b_stride, !trans_b, left, n)
    BARRIER;
    for (int step = 0; step < DEPTH; ++step) {
      for (int i = 0; i < OWN; ++i) {
        for (int j = 0; j < OWN; ++j) {
          sums[i][j] += a_tile[step][y + i * SIDE] * b_tile[step][x + j * SIDE];
        }
      }
    }
    BARRIER;
  }
  for (int i = 0; i < OWN; ++i) {
    for (int j = 0; j < OWN; ++j) {
      const Index row = top + y + i * SIDE, col = left + x + j * SIDE;
      if (row < m && col < n) {
        const Index at = row * out_stride + col;
        out[at] = alpha * sums[i][j] + (beta == 0.0f ? 0.0f : beta * out[at]);
      }
    }
  }
}
"""


def source() -> str:
    return standalone_source(_TEXT)


def load(driver: Driver) -> Gemm:
    """Use this, and the product that it gives, within `Driver.call`. The inner size may be 0."""
    launch = driver.launcher(driver.build(source()), "tiled_gemm", "qqqPqPqPqiiff")

    def gemm(
        a: Tensor, b: Tensor, out: Tensor, trans_a: bool, trans_b: bool, alpha: float, beta: float
    ) -> None:
        sizes = (out.rows, out.cols, a.rows if trans_a else a.cols)
        operands = (a, a.stride, b, b.stride, out, out.stride)
        groups = -(-out.rows // GEMM_TILE) * -(-out.cols // GEMM_TILE)
        launch(groups, [*sizes, *operands, int(trans_a), int(trans_b), alpha, beta])

    return gemm
