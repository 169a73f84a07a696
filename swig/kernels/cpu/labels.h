// The columns are dealt out to lanes, and one vectorised pass finds each lane's maximum. The best
// `count` scores lie in the lanes with the best `count` maxima, so only those are searched.

constexpr Index kLaneBlock = 64, kMostLanes = 2048, kMostRanked = kMostLanes / 2;

// Of two of these, the smaller has the higher score or, in a tie, the earlier column.
using Ranking = unsigned long long;

HELPER Ranking ranking_of(float score, Index column) {
  const Bits bits = bits_of(score + 0.0f);  // which makes -0 equal to 0
  const Bits falling = bits >> 31 ? bits : ~bits & 0x7fffffffu;
  return static_cast<Ranking>(falling) << 32 | static_cast<Bits>(column);
}

HELPER void find_maxima(float* maxima, Index lanes, const float* own, Index width) {
  std::fill_n(maxima, lanes, -INFINITY);
  for (Index left = 0; left < width; left += lanes) {
    const Index used = std::min(lanes, width - left);
#pragma omp simd
    for (Index i = 0; i < used; ++i) {
      maxima[i] = own[left + i] > maxima[i] ? own[left + i] : maxima[i];
    }
  }
}

// Returns false if the row has fewer than `count` numbers among its NaNs.
HELPER bool search_lanes(int* best, const float* own, Index width, Index count) {
  const Index lanes = (2 * count + kLaneBlock - 1) / kLaneBlock * kLaneBlock;
  float maxima[kMostLanes], ranked[kMostLanes];
  find_maxima(maxima, lanes, own, width);
  const auto higher = [](float a, float b) { return a > b; };
  std::partial_sort_copy(maxima, maxima + lanes, ranked, ranked + count, higher);
  const float bar = ranked[count - 1];

  Ranking found[kMostLanes];
  Index held = 0;
  for (Index lane = 0; lane < lanes; ++lane) {
    if (maxima[lane] < bar) continue;
    for (Index i = lane; i < width; i += lanes) {
      if (own[i] >= bar) found[held++] = ranking_of(own[i], i);
      if (held == kMostLanes) {  // only where many scores tie
        std::nth_element(found, found + count, found + held);
        held = count;
      }
    }
  }
  if (held < count) return false;
  std::sort(found, found + held);
  for (Index rank = 0; rank < count; ++rank) best[rank] = static_cast<int>(found[rank] & 0xffffffffu);
  return true;
}

BLOCKED top_columns(ROWS, INTS ids, FLOATS top_scores, CONST_FLOATS scores, Index width,
                    Index count) {
  const bool is_worth_it = width * count >= kLaneBlock && count <= kMostRanked;
  for (Index row = first; row < last; ++row) {
    const float* own = scores + row * width;
    int* best = ids + row * count;
    // The plain kernel says what comes of NaNs.
    if (!is_worth_it || isnan(own[0]) || !search_lanes(best, own, width, count)) {
      compute::top_columns(row, 0, cols, ids, top_scores, scores, width, count);
    } else if (top_scores) {
      for (Index rank = 0; rank < count; ++rank) top_scores[row * count + rank] = own[best[rank]];
    }
  }
}
