// An audit: a test of the test. It checks a plan, and then mutants of it, each of which differs
// from the plan by one small slip. A mutant that passes shows a bug that the check would miss.
#pragma once

#include "lab/evaluate.h"
#include "lab/mutation.h"

typedef struct {
  Mutation mutation;
  const Request *rejected_at;  // the other setting that rejects it; see lab/settings.h
  const char *hazard;          // the cause of one that the check named, if the plan has none such
} Mutant;

typedef LIST(Mutant) Mutants;

typedef struct {
  Attempt attempt;  // the plan's own check; unless that passed, nothing below is filled in
  size_t possible;  // mutations of the lines that ran
  size_t made;      // mutants that compiled to other code than the plan's, and were checked
  Mutants survivors;
  Mutants elsewhere;  // they pass the request's check, but not that of another setting
  Mutants hints;      // they only drop hints, as lab/hints.h says, and are not counted in `made`
  Mutants same_machine_code;  // only their PTX differs; not counted either
  bool complete;              // the deadline did not end it
} Audit;

// Checks up to `most` mutants, drawn by the study's seed. Nothing is stored.
bool study_audit(Study *study, const Request *request, size_t most, Audit *audit, Error *error);
