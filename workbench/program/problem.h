// A problem: an op at one set of params, as the judge needs to know it. Like a launch, it is all
// numbers.
#pragma once

#include "base/hash.h"
#include "program/image.h"
#include "program/recording.h"

enum { MAX_TENSORS = 24, MAX_LISTED_VALUES = 4096 };

typedef enum {
  COMPARE_BOUND,  // to the reference's own bound, plus half an ulp
  COMPARE_EXACT,
  COMPARE_TOLERANCE,
  COMPARE_VERIFY,
} Comparison;

typedef struct {
  Buffer buffer;
  bool ranged;  // inputs stay within [low, high]
  double low, high;
  int first_listed, listed_count;  // an input with given values
  bool listed;
  bool generated;  // only a live reference's own generator can draw it
  Comparison comparison;
  double rtol, atol;
  bool masked;
  bool is_pool;      // its outermost dimension counts pages
  int64_t per_page;  // what its elements count for each page of a pool; 0 if they point into none
} Tensor;

// For an op whose reference is PyTorch code.
typedef struct {
  bool present;
  bool has_tolerance;  // of its benchmark, which is only reported
  double rtol, atol;
} Live;

typedef struct {
  Digest digest;  // of all that the op resolves to: a changed question has another
  int tensor_count;
  Tensor tensors[MAX_TENSORS];
  bool exact_on_integers;  // sums of small integers leave no room for error
  double flops;
  double bytes;
  // A contender's pool has so many pages more, in front of those that the judge has. See
  // judge/pool.c.
  int64_t skipped_pages;
  int64_t listed[MAX_LISTED_VALUES];
  Recording recording;
  Live live;
} Problem;

// A problem with the op's own pipelines. Any of them may be NULL.
typedef struct {
  Problem problem;
  const Routine *setup;
  const Routine *reference;
  const Routine *verify;
  const Json *python;  // a live reference, as plan/live.h poses it
} Question;

Json *question_pack(const Question *question, unsigned parts, Packet *packet);
Question *question_unpack(Arena *arena, const Json *json, const Packet *packet);
bool question_is_live(const Json *packed);  // whether its reference is PyTorch code
