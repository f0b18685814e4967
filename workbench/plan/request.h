// A request: a plan with params, a target and as much of a tiling as the caller cares to give.
#pragma once

#include "base/shape.h"
#include "plan/plan.h"
#include "program/target.h"

// Where a tiling came from. tune/choose.h says what each means.
typedef enum {
  CHOSEN_UNKNOWN,
  CHOSEN_GIVEN,
  CHOSEN_STORED,
  CHOSEN_SHIPPED,
  CHOSEN_NEAREST,
  CHOSEN_MODEL,
  CHOSEN_DEFAULT,
  CHOSEN_CHAIN,
} ChosenBy;

// Whether it was tuned at these very params.
static inline bool chosen_is_tuned(ChosenBy chosen_by) {
  return chosen_by == CHOSEN_CHAIN || chosen_by == CHOSEN_STORED || chosen_by == CHOSEN_SHIPPED;
}

extern const char *const CHOSEN_BY_NAMES[];  // end in NULL

typedef struct {
  uint64_t given;  // bit i: field i has a value here; the others take their defaults
  Value values[MAX_FIELDS];
  ChosenBy chosen_by;
} Tiling;

typedef struct {
  const Plan *plan;
  const Target *target;
  Params params;
  Tiling tiling;
} Request;

// A value of the field's type, or null. It need not be among those that are searched.
bool field_read(const Field *field, const Json *json, Value *value, Error *error);

// Adds the fields that the object `given` names. It may be NULL.
bool tiling_read(Arena *arena, const Plan *plan, const Json *given, Tiling *tiling, Error *error);
Json *tiling_to_json(Arena *arena, const Plan *plan, const Tiling *tiling);

// The whole tiling that these cell values hold.
Tiling tiling_of(const Plan *plan, const Value *values);

// Both must be complete.
bool tiling_equal(const Plan *plan, const Tiling *a, const Tiling *b);

// The value of every cell of the plan's sheet.
Value *request_evaluate(Arena *arena, const Request *request);

// Whether every rule holds, the op's too.
bool request_admitted(const Request *request);

typedef struct {
  Request request;  // with its tiling complete
  const Value *values;
  Json *violations;        // each of VIOLATION_SHAPE
  const Program *program;  // these two are NULL if there are violations
  const Launch *launch;
} Specialization;

extern const Member VIOLATION_SHAPE[];

// Fails if the params break the op's own rules, or an expression that is needed cannot be computed.
bool specialize(Arena *arena, const Request *request, Specialization *result, Error *error);

// The first violation as a sentence.
const char *violation_text(Arena *arena, const Json *violation);
