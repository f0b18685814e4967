// The state of one search, shared by the files of tune/.
#pragma once

#include "lab/evaluate.h"
#include "tune/learn.h"
#include "tune/tune.h"

typedef struct {
  Candidate candidate;
  bool tried;
  Verdict verdict;
  double time_us;  // from the screening; NaN if it has none
} Prospect;

// One plan's part in a search.
typedef struct {
  Request held;
  Candidates ranked;
  size_t quota, entered;
  Learner *learner;         // NULL if the ranking alone decides
  LIST(size_t) unobserved;  // places in the field whose times the learner awaits
} Team;

typedef struct {
  Study *study;
  TuneOptions options;
  const Posed *posed;
  LIST(const Plan *) plans;
  LIST(Team) teams;
  Json *left_out;  // plans, each with the reason
  bool polished;
  LIST(Prospect) field;  // in the order in which they are tried
  int64_t valid;
  int64_t reused;
  bool complete;
  Json *failures;             // the first of each verdict
  LIST(Attempt *) finalists;  // those that passed, fastest first
} Search;

void search_note_failure(Search *search, const Request *request, const Finding *finding,
                         const char *run);

bool search_gather(Search *search, const Params *params, Error *error);

// Once the whole field has been screened, adds whatever its times make worth a try.
bool search_extend(Search *search, Error *error);

// Gives each prospect a verdict and a rough time, until the budget or the deadline ends.
bool search_screen(Search *search, Error *error);

bool search_decide(Search *search, Error *error);

// A shard narrows the field to its share and lists what it found. The last round takes those lists
// as its field, in place of gathering and screening one.
void search_keep_shard(Search *search);
void search_write_shard(const Search *search, Json *result);
bool search_adopt_shards(Search *search, const Params *params, Error *error);
