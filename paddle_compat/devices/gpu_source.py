"""The loops that run a kernel's cells on a GPU, in the C that CUDA and OpenCL share.

Every group has 256 threads, laid out as `lanes` neighbouring columns by `levels` rows, so that
neighbouring threads read neighbouring memory. `gpu_kernels` chooses the layout for each launch.
Sums are trees of a fixed shape, without atomics, so a run repeats exactly.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from string import Template

from paddle_compat.devices.driver import GROUP_SIZE, POINTER
from paddle_compat.devices.kernel_source import (
    DRIVER_PARAMETERS,
    POINTER_TYPES,
    KernelParameter,
    KernelSpec,
    file_source,
    kernel_specs,
)

SEGMENT_DEPTH = 8
"""The threads that share the rows of one segment, for each column."""

GEMM_TILE = 64

_GRID = (
    KernelParameter("Index", "rows"),
    KernelParameter("Index", "cols"),
    KernelParameter("int", "lane_bits"),
    KernelParameter("Bits", "tiles"),
)
_CODES = {"float": "f", "int": "i", "Index": "q", "Bits": "I"}
_CODES.update(dict.fromkeys(POINTER_TYPES, POINTER))

_WORDS = f"""
#line 1 "loops"
#define GROUP_SIZE {GROUP_SIZE}
#define SEGMENT_DEPTH {SEGMENT_DEPTH}
#define GEMM_TILE {GEMM_TILE}
#if defined(MEMBERS) && MEMBERS != GROUP_SIZE
#error "a team is one group"
#endif
#if defined(__OPENCL_VERSION__)
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define THREAD ((int)get_local_id(0))
#define GROUP ((Bits)get_group_id(0))
#define GROUPS ((Bits)get_num_groups(0))
// A buffer has no address on the host, so its offset comes apart.
#define POINTER(type, name) type name, Index name##_offset
#define BIND(name) if (name) name += name##_offset
#else
#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
#define SHARED __shared__
#define BARRIER __syncthreads()
#define THREAD ((int)threadIdx.x)
#define GROUP blockIdx.x
#define GROUPS gridDim.x
#define POINTER(type, name) type name
#define BIND(name)
#endif

#define ADD(a, b) ((a) + (b))

// Leaves in the first of `count` threads, which lie `spacing` apart, the totals of them all.
#define REDUCE(COMBINE, position, count, spacing)                          \\
  shared[THREAD] = total;                                                  \\
  for (int reach = (count) / 2; reach > 0; reach /= 2) {{                   \\
    BARRIER;                                                               \\
    if ((position) < reach) {{                                              \\
      total = COMBINE(total, shared[THREAD + reach * (spacing)]);          \\
      shared[THREAD] = total;                                              \\
    }}                                                                      \\
  }}
"""

_FRAME = Template("""
KERNEL $entry($parameters) {
  $binds
  const int lanes = 1 << lane_bits, levels = GROUP_SIZE >> lane_bits;
  const int lane = THREAD & (lanes - 1), level = THREAD >> lane_bits;
  const Index across = GROUP % tiles, down = GROUP / tiles;
$loop}
""")

_MAP = """
  const Index row = down * levels + level, col = across * lanes + lane;
  if (row < rows && col < cols) $cell;
"""

# With several tiles across, `out` takes a partial result from each.
_ROW_REDUCTION = """
  SHARED float shared[GROUP_SIZE];
  const Index row = down * levels + level;
  float total = $nothing;
  if (row < rows) {
    for (Index col = across * lanes + lane; col < cols; col += (Index)tiles * lanes) {
      total = $combine(total, $cell);
    }
  }
  REDUCE($combine, lane, lanes, 1)
  if (row < rows && lane == 0) out[row * tiles + across] = total;
"""

# With several groups down, `out` takes a row of partial sums from each.
_COLUMN_SUM = """
  SHARED float shared[GROUP_SIZE];
  const Index col = across * lanes + lane, parts = GROUPS / tiles;
  float total = 0.0f;
  if (col < cols) {
    for (Index row = down * levels + level; row < rows; row += parts * levels) total += $cell;
  }
  REDUCE(ADD, level, levels, lanes)
  if (col < cols && level == 0) out[down * cols + col] = parts > 1 ? total : out[col] + total;
"""

_SEGMENT_SUM = """
  SHARED float shared[GROUP_SIZE];
  const Index segment = (down * levels + level) / SEGMENT_DEPTH, col = across * lanes + lane;
  const int depth = level % SEGMENT_DEPTH;
  const bool inside = segment < rows && col < cols;
  float total = 0.0f;
  if (inside) {
    const Index end = starts[segment + 1];
    for (Index row = (Index)starts[segment] + depth; row < end; row += SEGMENT_DEPTH) {
      total += $cell;
    }
  }
  REDUCE(ADD, depth, SEGMENT_DEPTH, lanes)
  if (inside && depth == 0) out[(targets ? targets[segment] : segment) * cols + col] += total;
"""

# One group a row. The body stands in the entry itself, as all barriers and shared arrays do.
_TEAM = """
  SHARED float shared[TEAM_SCRATCH];
  const Index row = down;
  {
    $locals
$body
  }
"""
_TEAM_KERNEL = re.compile(r"^TEAM\s+(\w+)\s*\([^)]*\)\s*\{(.*?)^\}", re.MULTILINE | re.DOTALL)

_LOOPS = {
    "MAP": _MAP,
    "ROW_SUM": Template(_ROW_REDUCTION).safe_substitute(nothing="0.0f", combine="ADD"),
    "ROW_MAX": Template(_ROW_REDUCTION).safe_substitute(nothing="-INFINITY", combine="fmaxf"),
    "COLUMN_SUM": _COLUMN_SUM,
    "SEGMENT_SUM": _SEGMENT_SUM,
    "TEAM": _TEAM,
}

# nvcc knows the functions of <math.h> by itself, but not on every host its macros.
_INFINITY = """
#if defined(__CUDACC__) && !defined(INFINITY)
#define INFINITY __int_as_float(0x7f800000)
#endif
"""


def entry_name(spec: KernelSpec) -> str:
    return f"launch_{spec.name}"


def entry_codes(spec: KernelSpec, indirect: Collection[int] = ()) -> list[str]:
    """The `struct` codes of the entry's parameters: the grid, then what a launch passes."""
    parameters = enumerate(_GRID + spec.launch_parameters)
    return [POINTER if i in indirect else _CODES[parameter.type] for i, parameter in parameters]


def program_source(file: str) -> str:
    """A kernel file, and an entry for each of its kernels."""
    return _program(file, [spec for spec in kernel_specs().values() if spec.file == file])


def indirect_source(spec: KernelSpec, indirect: Collection[int]) -> str:
    """One kernel, whose entry reads the numbers at these positions from device memory."""
    return _program(spec.file, [spec], indirect)


def standalone_source(text: str) -> str:
    """A program whose entries are written out by hand, in the same words."""
    return "".join([file_source("prelude.h"), _WORDS, text])


def _program(file: str, specs: list[KernelSpec], indirect: Collection[int] = ()) -> str:
    source = file_source(file)
    bodies = dict(_TEAM_KERNEL.findall(source))
    # As many blank lines take each one's place, so that a compiler's messages name the right line.
    rest = _TEAM_KERNEL.sub(lambda match: "\n" * match[0].count("\n"), source)
    entries = [_entry(spec, indirect, bodies.get(spec.name, "")) for spec in specs]
    return "".join([_INFINITY, rest, _WORDS, *entries])


def _entry(spec: KernelSpec, indirect: Collection[int], team_body: str) -> str:
    # Numbered, so that a kernel's own names cannot collide with those of its loop.
    own = [KernelParameter(type_, f"argument{i}") for i, (type_, _) in enumerate(spec.parameters)]
    declarations, binds = [], []
    for position, (type_, name) in enumerate([*_GRID, *DRIVER_PARAMETERS[spec.driver], *own]):
        if position in indirect:
            declarations.append(f"POINTER(CONST_INTS, {name}_cell)")
            binds.append(
                f"BIND({name}_cell); {type_} {name} = *(GLOBAL const {type_}*){name}_cell;"
            )
        elif type_ in POINTER_TYPES:
            declarations.append(f"POINTER({type_}, {name})")
            binds.append(f"BIND({name});")
        else:
            declarations.append(f"{type_} {name}")
    renamed = zip(spec.parameters, own, strict=True)
    loop = Template(_LOOPS[spec.driver]).substitute(
        cell=f"{spec.name}({', '.join(['row', 'col', 'cols', *(name for _, name in own)])})",
        locals=" ".join(f"{type_} {name} = {given.name};" for (type_, name), given in renamed),
        body=team_body,
    )
    return _FRAME.substitute(
        entry=entry_name(spec), parameters=", ".join(declarations), binds=" ".join(binds), loop=loop
    )
