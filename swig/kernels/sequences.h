// Pooling over the steps of sequences, and counting chunks in them.

// A row of the grid is a segment. `winners` gets the row of each maximum, or -1 if there is none.
MAP max_of_segments(CELL, FLOATS out, INTS winners, CONST_FLOATS in, CONST_INTS starts) {
  float largest = 0.0f;
  int winner = -1;
  for (int step = starts[row]; step < starts[row + 1]; ++step) {
    const float value = in[step * cols + col];
    if (winner < 0 || value > largest) {
      largest = value;
      winner = step;
    }
  }
  out[AT] = largest;
  winners[AT] = winner;
}

MAP add_to_winners(CELL, FLOATS out, CONST_FLOATS in, CONST_INTS winners) {
  if (winners[AT] >= 0) out[winners[AT] * cols + col] += in[AT];
}

// The picks are distinct; a negative one is skipped.
MAP add_to_picked_rows(CELL, FLOATS out, CONST_FLOATS in, CONST_INTS picks) {
  if (picks[row] >= 0) out[picks[row] * cols + col] += in[AT];
}

MAP mark_differences(CELL, FLOATS out, CONST_INTS first, CONST_INTS second) {
  out[AT] = first[AT] == second[AT] ? 0.0f : 1.0f;
}

// What `roles` says of each tag id. The type of the tag that is in no chunk is -1.
enum ChunkRole { CHUNK_TYPE, OPENS_CHUNK, CLOSES_CHUNK, IS_COUNTED, CHUNK_ROLES };

HELPER int role(CONST_INTS roles, int id, int which) { return roles[id * CHUNK_ROLES + which]; }

// Whether the tag at `step` does not go on from the one before it.
HELPER bool breaks_before(CONST_INTS ids, int step, CONST_INTS roles) {
  return role(roles, ids[step], CHUNK_TYPE) != role(roles, ids[step - 1], CHUNK_TYPE) ||
         role(roles, ids[step], OPENS_CHUNK) || role(roles, ids[step - 1], CLOSES_CHUNK);
}

// One cell a sequence: its labelled chunks, its guessed chunks, and those that are both.
MAP count_chunks(CELL, FLOATS counts, CONST_INTS guesses, CONST_INTS labels, CONST_INTS starts,
                 CONST_INTS roles) {
  int labelled = 0, guessed = 0, correct = 0;
  bool agreeing = false;  // both are in chunks of one type that began together
  for (int step = starts[row]; step < starts[row + 1]; ++step) {
    const bool new_label = step == starts[row] || breaks_before(labels, step, roles);
    const bool new_guess = step == starts[row] || breaks_before(guesses, step, roles);
    if (!new_label && !new_guess) continue;
    const bool label_opens = new_label && role(roles, labels[step], IS_COUNTED);
    const bool guess_opens = new_guess && role(roles, guesses[step], IS_COUNTED);
    labelled += label_opens;
    guessed += guess_opens;
    correct += agreeing && new_label && new_guess;
    agreeing = label_opens && guess_opens &&
               role(roles, labels[step], CHUNK_TYPE) == role(roles, guesses[step], CHUNK_TYPE);
  }
  counts[3 * row] = (float)labelled;
  counts[3 * row + 1] = (float)guessed;
  counts[3 * row + 2] = (float)(correct + agreeing);
}
