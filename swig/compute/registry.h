// The table of CPU kernels, and the form in which a launch reaches one.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "kernels/prelude.h"

namespace paddle_compat::compute {

enum class Type { Floats, Ints, Float, Int, Index, Bits };

union Argument {
  void* pointer;
  float real;
  Index integer;
};

// The part of the grid that one thread runs.
struct Tile {
  Index first_row, last_row, first_col, last_col, cols;
};

// How threads may share the grid. A sum is never split, so their number does not change a result.
// A routine of `wide/` is launched `Whole`, and shares out its work itself.
enum class Split { Rows, Columns, Either, Whole };

enum InstructionSet { kBaseline, kAvx2, kAvx512, kInstructionSets };

using TileFunction = void (*)(const Tile&, const Argument*);

struct Kernel {
  std::vector<Type> types;  // of the arguments after `rows` and `cols`
  Split split;
  std::array<TileFunction, kInstructionSets> functions;
};

std::map<std::string, Kernel>& kernels();

// The best set that the processor has, unless `limit_instruction_set` has chosen a lesser one.
InstructionSet instruction_set();
void limit_instruction_set(int highest);

void launch(const Kernel& kernel, Index rows, Index cols, const Argument* arguments);

}  // namespace paddle_compat::compute
