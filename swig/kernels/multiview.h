// fastnet's layout: one case a column, and the views of a minibatch in blocks of columns.

MAP cases_to_rows(CELL, FLOATS out, CONST_FLOATS columns, Index cases) {
  out[AT] = columns[col * cases + row];
}

// The likeliest class of each column. The lowest wins a tie, and NaN never wins.
MAP view_votes(CELL, INTS votes, CONST_FLOATS probabilities, int classes) {
  int best = 0;
  float highest = -INFINITY;
  for (int candidate = 0; candidate < classes; ++candidate) {
    const float probability = probabilities[candidate * cols + col];
    best = probability > highest ? candidate : best;
    highest = probability > highest ? probability : highest;
  }
  votes[col] = best;
}

// 1 for each case whose label has the most votes. The earliest view settles a tie.
MAP majority_hits(CELL, FLOATS hits, CONST_INTS votes, CONST_INTS labels, int views) {
  int winner = -1;
  int most = 0;
  for (int view = 0; view < views - most; ++view) {
    const int vote = votes[view * cols + col];
    int count = 0;
    for (int later = view; later < views; ++later) count += votes[later * cols + col] == vote;
    winner = count > most ? vote : winner;
    most = count > most ? count : most;
  }
  hits[col] = winner == labels[col] ? 1.0f : 0.0f;
}

MAP first_view_cost(CELL, FLOATS cost, CONST_FLOATS probabilities, Index width, CONST_INTS labels) {
  cost[col] = -logf(probabilities[labels[col] * width + col]);
}
