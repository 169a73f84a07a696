// Picks the highest of many scores, within one cell. Of two equal scores, the earlier is better.
// Item `i` has the score `scores[i * stride]`.

HELPER bool is_better(int item, int other, CONST_FLOATS scores, Index stride) {
  const float own = scores[item * stride], others = scores[other * stride];
  return own > others || (own == others && item < other);
}

// The heap has its worst item on top. This moves the item at `place` down to where it belongs.
HELPER void sink(INTS heap, int size, int place, CONST_FLOATS scores, Index stride) {
  const int item = heap[place];
  while (place < size / 2) {
    int child = 2 * place + 1;
    if (child + 1 < size && is_better(heap[child], heap[child + 1], scores, stride)) ++child;
    if (!is_better(item, heap[child], scores, stride)) break;
    heap[place] = heap[child];
    place = child;
  }
  heap[place] = item;
}

// Fills `best` with up to `wanted` of the `count` items, best first, and returns their number.
// Scores below `least` are left out.
HELPER int list_best(INTS best, int wanted, CONST_FLOATS scores, Index stride, int count,
                     float least) {
  int size = 0, item = 0;
  for (; item < count && size < wanted; ++item) {
    if (!(scores[item * stride] < least)) best[size++] = item;
  }
  for (int place = size / 2 - 1; place >= 0; --place) sink(best, size, place, scores, stride);
  for (; item < count && size > 0; ++item) {
    if (!is_better(item, best[0], scores, stride)) continue;
    best[0] = item;
    sink(best, size, 0, scores, stride);
  }
  for (int last = size - 1; last > 0; --last) {
    const int worst = best[0];
    best[0] = best[last];
    best[last] = worst;
    sink(best, last, 0, scores, stride);
  }
  return size;
}
