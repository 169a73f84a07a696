// The single-shot detector: matching boxes for its loss, and choosing the boxes that it reports.
//
// A prior is four corners and four variances. A label is a class, four corners and a flag.
// `offsets` has four predicted numbers for each prior of each image, and `chances` one for each
// class.
#include "activation_math.h"
#include "best_first.h"

#define PRIOR_SIZE 8
#define LABEL_SIZE 6
// Boxes that overlap by no more than this never match.
#define LEAST_OVERLAP 1e-6f

HELPER float area_of(CONST_FLOATS box) { return (box[2] - box[0]) * (box[3] - box[1]); }

// The intersection over the union.
HELPER float overlap_of(CONST_FLOATS a, CONST_FLOATS b) {
  const float width = fminf(a[2], b[2]) - fmaxf(a[0], b[0]);
  const float height = fminf(a[3], b[3]) - fmaxf(a[1], b[1]);
  if (width <= 0.0f || height <= 0.0f) return 0.0f;
  return width * height / (area_of(a) + area_of(b) - width * height);
}

HELPER CONST_FLOATS box_of_label(CONST_FLOATS labels, Index label) {
  return labels + label * LABEL_SIZE + 1;
}

// The unmatched prior that overlaps a box the most, or -1.
HELPER int closest_free_prior(CONST_FLOATS box, CONST_FLOATS priors, int count,
                              CONST_INTS matches) {
  int closest = -1;
  float most = LEAST_OVERLAP;
  for (int prior = 0; prior < count; ++prior) {
    const float overlap = overlap_of(priors + prior * PRIOR_SIZE, box);
    if (overlap > most && matches[prior] < 0) {
      most = overlap;
      closest = prior;
    }
  }
  return closest;
}

// One cell an image. Each label takes one prior, and the pair that overlaps most goes first.
// `matches` gets the label of each prior, or -1. `wishes` is scratch, with one number a label.
MAP claim_priors(CELL, INTS matches, INTS wishes, CONST_FLOATS priors, int count,
                 CONST_FLOATS labels, CONST_INTS starts) {
  INTS own = matches + row * count;
  for (int prior = 0; prior < count; ++prior) own[prior] = -1;
  for (int turn = starts[row]; turn < starts[row + 1]; ++turn) {
    int winner = -1;
    float most = 0.0f;
    for (int label = starts[row]; label < starts[row + 1]; ++label) {
      CONST_FLOATS box = box_of_label(labels, label);
      if (turn == starts[row] || (wishes[label] >= 0 && own[wishes[label]] >= 0)) {
        wishes[label] = closest_free_prior(box, priors, count, own);
      }
      if (wishes[label] < 0) continue;
      const float overlap = overlap_of(priors + wishes[label] * PRIOR_SIZE, box);
      if (winner < 0 || overlap > most || (overlap == most && wishes[label] < wishes[winner])) {
        most = overlap;
        winner = label;
      }
    }
    if (winner < 0) break;
    own[wishes[winner]] = winner;
    wishes[winner] = -1;
  }
}

// The grid is images x priors. A prior that is still free takes the label that it overlaps most, if
// that is `enough`. Those that overlap `little` get their highest chance of an object as
// `hardness`, and all the others -1.
MAP match_priors(CELL, INTS matches, FLOATS hardness, CONST_FLOATS priors, CONST_FLOATS labels,
                 CONST_INTS starts, CONST_FLOATS chances, int classes, int background, float enough,
                 float little) {
  int closest = -1;
  float most = 0.0f, hardest = 0.0f;
  for (int label = starts[row]; label < starts[row + 1]; ++label) {
    const float overlap = overlap_of(priors + col * PRIOR_SIZE, box_of_label(labels, label));
    if (overlap > most && overlap > LEAST_OVERLAP) {
      most = overlap;
      closest = label;
    }
  }
  if (matches[AT] < 0 && most >= enough) matches[AT] = closest;
  for (int id = 0; id < classes; ++id) {
    if (id != background) hardest = fmaxf(hardest, chances[AT * classes + id]);
  }
  hardness[AT] = matches[AT] < 0 && most < little ? hardest : -1.0f;
}

#define HARD_NEGATIVE (-2)

// One cell an image. It counts the matches, and marks `ratio` times as many of the hardest others.
MAP mine_negatives(CELL, INTS matches, FLOATS positives, INTS scratch, CONST_FLOATS hardness,
                   int count, Index ratio) {
  INTS own = matches + row * count;
  INTS hardest = scratch + row * count;
  int matched = 0;
  for (int prior = 0; prior < count; ++prior) matched += own[prior] >= 0;
  const int wanted = matched * ratio < count ? (int)(matched * ratio) : count;
  const int found = list_best(hardest, wanted, hardness + row * count, 1, count, 0.0f);
  for (int i = 0; i < found; ++i) own[hardest[i]] = HARD_NEGATIVE;
  positives[row] = (float)matched;
}

// Number `which` of the offsets that lead from a prior to a box: x and y of its centre, then its
// size.
HELPER float offset_to(CONST_FLOATS box, CONST_FLOATS prior, int which) {
  const int low = which % 2, high = low + 2;
  const float side = prior[high] - prior[low];
  const float shift = 0.5f * (box[low] + box[high]) - 0.5f * (prior[low] + prior[high]);
  const float offset = which < 2 ? shift / side : logf(fabsf((box[high] - box[low]) / side));
  return offset / prior[4 + which];
}

// The grid is images x priors. Each gets its part of the loss, and its `offsets` and `chances` are
// replaced by that part's slopes. The latter are by the scores before the softmax.
MAP multibox_losses(CELL, FLOATS losses, FLOATS offsets, FLOATS chances, CONST_INTS matches,
                    CONST_FLOATS priors, CONST_FLOATS labels, CONST_FLOATS all_positives,
                    int classes, int background) {
  const int match = matches[AT];
  const float share = match == -1 ? 0.0f : 1.0f / all_positives[0];
  const int target = match < 0 ? background : (int)labels[match * LABEL_SIZE];
  float loss = match == -1 ? 0.0f : -logf(chances[AT * classes + target]);
  for (int id = 0; id < classes; ++id) {
    const float error = chances[AT * classes + id] - (id == target ? 1.0f : 0.0f);
    chances[AT * classes + id] = share * error;
  }
  for (int i = 0; i < 4; ++i) {
    float error = 0.0f;
    if (match >= 0) {
      CONST_FLOATS box = box_of_label(labels, match);
      error = offsets[4 * AT + i] - offset_to(box, priors + col * PRIOR_SIZE, i);
    }
    loss += fabsf(error) < 1.0f ? 0.5f * error * error : fabsf(error) - 0.5f;
    offsets[4 * AT + i] = share * bounded(error, -1.0f, 1.0f);
  }
  losses[AT] = share * loss;
}

// The grid is images x priors. The offsets become corners.
MAP decode_boxes(CELL, FLOATS offsets, CONST_FLOATS priors) {
  CONST_FLOATS prior = priors + col * PRIOR_SIZE;
  FLOATS box = offsets + 4 * AT;
  for (int low = 0; low < 2; ++low) {
    const int high = low + 2;
    const float side = prior[high] - prior[low];
    const float centre = prior[4 + low] * box[low] * side + 0.5f * (prior[low] + prior[high]);
    const float reach = 0.5f * expf(prior[4 + high] * box[high]) * side;
    box[low] = centre - reach;
    box[high] = centre + reach;
  }
}

// The grid is images x classes, and each cell has `places` in `kept` and `kept_chances`. Of that
// many most likely priors, it keeps those that overlap no better one by more than `limit`. The
// places that are left get the chance -1.
MAP suppress_overlaps(CELL, INTS kept, FLOATS kept_chances, int places, CONST_FLOATS boxes,
                      CONST_FLOATS chances, int count, int background, float least, float limit) {
  INTS own = kept + AT * places;
  CONST_FLOATS own_boxes = boxes + row * count * 4;
  CONST_FLOATS own_chances = chances + row * count * cols + col;
  const int found = col == background ? 0 : list_best(own, places, own_chances, cols, count, least);
  int size = 0;
  for (int i = 0; i < found; ++i) {
    bool alone = true;
    for (int j = 0; j < size && alone; ++j) {
      alone = overlap_of(own_boxes + 4 * own[i], own_boxes + 4 * own[j]) <= limit;
    }
    if (alone) own[size++] = own[i];
  }
  for (int i = 0; i < places; ++i) {
    kept_chances[AT * places + i] = i < size ? own_chances[own[i] * cols] : -1.0f;
  }
}

// One cell a detection, which is one of the `chosen` places: its image, class, chance and corners.
MAP write_detections(CELL, FLOATS out, CONST_INTS chosen, CONST_INTS kept,
                     CONST_FLOATS kept_chances, int places, CONST_FLOATS boxes, Index count,
                     int classes) {
  const int place = chosen[row], image = place / places / classes;
  out[7 * row] = (float)image;
  out[7 * row + 1] = (float)(place / places % classes);
  out[7 * row + 2] = kept_chances[place];
  for (int i = 0; i < 4; ++i) {
    out[7 * row + 3 + i] = bounded(boxes[4 * (image * count + kept[place]) + i], 0.0f, 1.0f);
  }
}
