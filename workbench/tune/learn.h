// Choosing tilings for a plan that has no model: from the times of the nearest shape in the store
// at first, and then from those of the search itself.
#pragma once

#include "tune/choose.h"
#include "tune/rank.h"

enum { LEARNER_POOL = 4096, LEARNER_MOST_CHOICES = 256 };

typedef struct Learner Learner;

// `pool` is tilings of one plan at one problem, nearest to the default first.
Learner *learner_open(Chooser *chooser, Candidates pool);

// The next tiling to try. The pool must have one left.
const Candidate *learner_choose(Learner *learner);

// The times of the chosen tilings, in their order; NaN for one that failed.
void learner_observe(Learner *learner, double time_us);
