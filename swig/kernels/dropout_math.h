// Which values dropout keeps.

// An invertible mix in which each input bit flips about half of the output bits.
HELPER Bits scramble(Bits x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bu;
  x = (x ^ (x >> 13)) * 0xc2b2ae35u;
  return x ^ (x >> 16);
}

// The mask is a function of its keys, so the backward pass draws it again instead of storing it.
HELPER bool is_kept(float rate, Bits seed, Bits step, Bits layer, Bits row, Bits col) {
  const Bits of_layer = scramble(scramble(scramble(seed) + step) + layer);
  const Bits random = scramble(scramble(of_layer + row) ^ scramble(col + of_layer));
  return (float)(int)(random >> 8) * (1.0f / 16777216.0f) >= rate;
}
