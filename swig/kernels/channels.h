// Operations with one number a channel: shared biases and batch normalisation.
//
// A row of the grid is one channel of one image, and `channels` says how many an image has. Images
// of one pixel would make very short rows, so there a row is a whole image and `channels` is 0.

HELPER float of_channel(CONST_FLOATS numbers, Index row, Index col, int channels) {
  return channels ? numbers[row % channels] : numbers[col];
}

MAP add_channel_bias(CELL, FLOATS values, CONST_FLOATS bias, int channels) {
  values[AT] += of_channel(bias, row, col, channels);
}

// A sum times `share` is its channel's mean. The grid is images x channels.
MAP repeat_means(CELL, FLOATS a_means, FLOATS b_means, CONST_FLOATS a_sums, CONST_FLOATS b_sums,
                 float share) {
  a_means[AT] = share * a_sums[col];
  b_means[AT] = share * b_sums[col];
}

ROW_SUM sum_row_covariances(CELL, CONST_FLOATS a, CONST_FLOATS a_means, CONST_FLOATS b,
                            CONST_FLOATS b_means) {
  return (a[AT] - a_means[row]) * (b[AT] - b_means[row]);
}

COLUMN_SUM sum_column_covariances(CELL, CONST_FLOATS a, CONST_FLOATS a_sums, CONST_FLOATS b,
                                  CONST_FLOATS b_sums, float share) {
  return (a[AT] - share * a_sums[col]) * (b[AT] - share * b_sums[col]);
}

// In the next two, the grid is 1 x channels.
MAP move_statistics(CELL, FLOATS means, FLOATS variances, CONST_FLOATS sums, CONST_FLOATS squares,
                    float share, float fraction) {
  means[col] = fraction * means[col] + (1.0f - fraction) * (share * sums[col]);
  variances[col] = fraction * variances[col] + (1.0f - fraction) * (share * squares[col]);
}

MAP find_norm_factors(CELL, FLOATS means, FLOATS inverse_deviations, CONST_FLOATS sums,
                      CONST_FLOATS squares, float share, float epsilon) {
  const float variance = share * squares[col];
  means[col] = share * sums[col];
  inverse_deviations[col] = 1.0f / sqrtf((variance < 0.0f ? 0.0f : variance) + epsilon);
}

MAP normalise_channels(CELL, FLOATS out, CONST_FLOATS in, CONST_FLOATS means,
                       CONST_FLOATS inverse_deviations, CONST_FLOATS scales, CONST_FLOATS shifts,
                       int channels) {
  const float centred = in[AT] - of_channel(means, row, col, channels);
  const float gain =
      of_channel(inverse_deviations, row, col, channels) * of_channel(scales, row, col, channels);
  out[AT] = centred * gain + of_channel(shifts, row, col, channels);
}

MAP normalise_channels_backward(CELL, FLOATS out, CONST_FLOATS grad, CONST_FLOATS in,
                                CONST_FLOATS means, CONST_FLOATS inverse_deviations,
                                CONST_FLOATS scales, CONST_FLOATS grad_sums,
                                CONST_FLOATS covariances, float share, int channels, float keep) {
  const float inverse = of_channel(inverse_deviations, row, col, channels);
  const float centred = in[AT] - of_channel(means, row, col, channels);
  const float through_mean = share * of_channel(grad_sums, row, col, channels);
  const float through_variance =
      centred * (share * inverse * inverse * of_channel(covariances, row, col, channels));
  const float gain = inverse * of_channel(scales, row, col, channels);
  out[AT] = (keep != 0.0f ? out[AT] : 0.0f) + gain * (grad[AT] - through_mean - through_variance);
}
