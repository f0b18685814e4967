// The search for the tilings that make a chain fastest as a whole.
//
// It starts from what the chooser gives, and goes in steps. A step times some changes of the chain
// beside the chain as it is, times the best few again with care, and keeps the fastest whose new
// links pass the full check. The steps are repeated while one of them finds a gain.
#pragma once

#include "lab/chain.h"
#include "plan/suite.h"

typedef struct {
  int64_t top;      // as in TuneOptions
  double budget_s;  // 0 for none
  bool no_shipped;
} ChainOptions;

typedef struct {
  ChainAttempt chain;  // its links are checked, timed alone and stored, and may have failed
  bool links_pass;     // alone; if not, `chain` holds only the links
  double before_us;    // the chain that it started from, timed beside this one
  int64_t tried;
  bool complete;
} ChainTuning;

// The suite has at most MAX_LINKS rows. The chooser gives the outcome from then on, unless the
// chain has failed or its time was disturbed.
bool chain_tune(Study *study, const Suite *suite, ChainOptions options, ChainTuning *tuning,
                Error *error);
