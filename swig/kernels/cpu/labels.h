// The columns are dealt out to lanes, and one vectorised pass finds each lane's maximum. The best
// `count` scores lie in the lanes with the best `count` maxima, so only those are searched.

constexpr Index kTopLanes = 64;

// Puts column `i` among the best so far, which are sorted. Returns how many of them there are now.
HELPER Index insert_column(int* best, Index found, Index count, const float* own, Index i) {
  Index place = found;
  for (; place > 0; --place) {
    const int other = best[place - 1];
    if (own[i] < own[other] || (own[i] == own[other] && i > other)) break;
    if (place < count) best[place] = other;
  }
  if (place < count) best[place] = static_cast<int>(i);
  return std::min(found + 1, count);
}

HELPER Index search_lanes(int* best, const float* own, Index width, Index count) {
  float maxima[kTopLanes], ranked[kTopLanes];
  std::fill_n(maxima, kTopLanes, -INFINITY);
  const Index whole = width - width % kTopLanes;
  for (Index left = 0; left < whole; left += kTopLanes) {
#pragma omp simd
    for (Index i = 0; i < kTopLanes; ++i) {
      maxima[i] = own[left + i] > maxima[i] ? own[left + i] : maxima[i];
    }
  }
  for (Index i = 0; whole + i < width; ++i) maxima[i] = fmaxf(maxima[i], own[whole + i]);
  float bar = -INFINITY;
  if (count <= kTopLanes) {
    std::partial_sort_copy(maxima, maxima + kTopLanes, ranked, ranked + count,
                           [](float a, float b) { return a > b; });
    bar = ranked[count - 1];
  }
  Index found = 0;
  for (Index lane = 0; lane < kTopLanes; ++lane) {
    if (maxima[lane] < bar) continue;
    for (Index i = lane; i < width; i += kTopLanes) {
      if (own[i] >= bar) found = insert_column(best, found, count, own, i);
    }
  }
  return found;
}

BLOCKED top_columns(ROWS, INTS ids, FLOATS top_scores, CONST_FLOATS scores, Index width,
                    Index count) {
  for (Index row = first; row < last; ++row) {
    const float* own = scores + row * width;
    int* best = ids + row * count;
    // The plain kernel is as fast on a short row, and it says what comes of NaNs.
    if (width < kTopLanes || isnan(own[0]) || search_lanes(best, own, width, count) < count) {
      for (Index col = 0; col < cols; ++col) {
        compute::top_columns(row, col, cols, ids, top_scores, scores, width, count);
      }
    } else if (top_scores) {
      for (Index rank = 0; rank < count; ++rank) top_scores[row * count + rank] = own[best[rank]];
    }
  }
}
