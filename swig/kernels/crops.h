// One plane of a crop from each of `cols` images, which lie with the cases last.
//
// A row of the grid is a pixel of the crop. `corners` says where each case's first pixel is in the
// plane, and `steps` how far it is to the next one across, which is negative for a mirror.

HELPER int crop_source(Index row, Index col, CONST_INTS corners, CONST_INTS steps, int width,
                       int line) {
  return (int)(row / width) * line + corners[col] + (int)(row % width) * steps[col];
}

MAP crop_floats(CELL, FLOATS out, Index stride, CONST_FLOATS plane, int line, int width,
                CONST_INTS corners, CONST_INTS steps, CONST_FLOATS mean) {
  out[row * stride + col] = plane[crop_source(row, col, corners, steps, width, line)] - mean[row];
}

// The same, for a plane of bytes in a buffer of ints.
MAP crop_bytes(CELL, FLOATS out, Index stride, CONST_INTS plane, int line, int width,
               CONST_INTS corners, CONST_INTS steps, CONST_FLOATS mean) {
  GLOBAL const unsigned char* bytes = (GLOBAL const unsigned char*)plane;
  out[row * stride + col] = bytes[crop_source(row, col, corners, steps, width, line)] - mean[row];
}
