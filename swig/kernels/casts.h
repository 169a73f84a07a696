// Reads the values of a typed array as float32. `in` is its bytes, and `size` that of one value.

#define VALUE_AS(type) (((GLOBAL const type*)in)[AT])

MAP cast_unsigned(CELL, FLOATS out, CONST_INTS in, int size) {
  if (size == 1) out[AT] = (float)VALUE_AS(unsigned char);
  if (size == 2) out[AT] = (float)VALUE_AS(unsigned short);
  if (size == 4) out[AT] = (float)VALUE_AS(Bits);
  if (size == 8) {
    const Index value = VALUE_AS(Index);
    // Halved to lose its sign. The last bit stays, since it may decide the rounding.
    const Index half_value = ((value >> 1) & 0x7fffffffffffffff) | (value & 1);
    out[AT] = value < 0 ? 2.0f * (float)half_value : (float)value;
  }
}

MAP cast_signed(CELL, FLOATS out, CONST_INTS in, int size) {
  if (size == 1) out[AT] = (float)VALUE_AS(signed char);
  if (size == 2) out[AT] = (float)VALUE_AS(short);
  if (size == 4) out[AT] = (float)VALUE_AS(int);
  if (size == 8) out[AT] = (float)VALUE_AS(Index);
}

HELPER float bits_as_float(Bits bits) {
  union {
    Bits bits;
    float value;
  } both;
  both.bits = bits;
  return both.value;
}

// 2 to a power from -126 to 127.
HELPER float two_to_the(int power) { return bits_as_float((Bits)(power + 127) << 23); }

// Any binary float, taken apart by hand: not every device has half or double precision.
MAP cast_float(CELL, FLOATS out, CONST_INTS in, int size, int exponent_bits) {
  const Index bits = size == 2 ? (Index)VALUE_AS(short) : VALUE_AS(Index);
  const int fraction_bits = 8 * size - 1 - exponent_bits;
  const int largest = (1 << exponent_bits) - 1;
  const int exponent = (int)(bits >> fraction_bits) & largest;
  const Index one = (Index)1 << fraction_bits;
  const Index fraction = bits & (one - 1);
  const float digits = (float)(exponent ? fraction + one : fraction) * two_to_the(-fraction_bits);
  // In two factors, since the power may lie outside what one float can hold.
  const int power = (exponent ? exponent : 1) - largest / 2;
  const int first = power < -252 ? -126 : (power > 254 ? 127 : power / 2);
  const int second = power < -252 ? -126 : (power > 254 ? 127 : power - first);
  const float special = bits_as_float(fraction ? 0x7fc00000u : 0x7f800000u);
  const float finite = digits * two_to_the(first) * two_to_the(second);
  const float magnitude = exponent == largest ? special : finite;
  out[AT] = bits < 0 ? -magnitude : magnitude;
}
