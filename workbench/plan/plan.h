// Ops and plans, loaded from a workspace. The op is the question; a plan is an answer.
// Loading checks everything that does not depend on params, and links it all into one blueprint.
#pragma once

#include "plan/definition.h"
#include "plan/param.h"
#include "program/problem.h"
#include "program/program.h"

enum { MAX_FIELDS = 48 };

typedef struct Plan Plan;

typedef struct {
  const char *name;
  const char *path;
  const Json *json;
  ParamList params;
  const Plan *alone;  // its tensors, rules and costs, with no stages
  const Plan *setup;  // its own pipelines; NULL where it has none
  const Plan *reference;
  const Plan *verify;
  int pool_param;  // the number of pages in the tensors that are a pool; -1 if it has none
  Recording recording;
  const Json *python_files;    // of a live reference: the text of each, by its name
  Tensor checks[MAX_TENSORS];  // of these only the comparison, the mask and `is_pool` are set
} Op;

// A field of the tiling.
typedef struct {
  const char *name;  // "id.field" if it belongs to a stage that is another plan
  CellId cell;
  Want want;
  LIST(Value) values;  // to search
  bool polish;         // searched only around the best of the other fields
} Field;

// A unit with a cell in place of each value. Only the constants that its source names are here.
typedef struct {
  Language language;
  Sources sources;
  Strings libraries;
  NamedCells constants;
  NamedCells defines;
  NamedCells options;
} UnitForm;

typedef struct {
  CellId low, high, values, per_page;  // NO_CELL where the op gives none
} InputForm;

// One of a plan's `constants` that only its model reads, so that a fit may replace its value.
typedef struct {
  const char *name;
  const char *owner;  // the plan that states it: this one, or one that it extends
  const char *basis;  // a hash of the owner's `constants` and `model`, as they are written
  double written;
  CellId cell;
} ModelConstant;

struct Plan {
  const char *name;
  const char *path;
  const Json *json;     // with what it inherits
  const Json *written;  // as its own file has it
  const Op *op;
  Digest digest;  // of this version: its definition and sources, without prose or cases
  Blueprint blueprint;
  CellId params[MAX_PARAMS];
  LIST(Field) fields;
  NamedCells facts;  // of the target
  NamedCells lets;
  NamedCells model;
  LIST(ModelConstant) constants;
  LIST(UnitForm) units;
  LIST(Draft) definitions;  // the JSON files that it inherits from or runs, and last its own
  InputForm inputs[MAX_TENSORS];
  CellId flops, bytes, link_bytes, network_bytes, compute, peak, exact_on_integers;
};

typedef LIST(const Plan *) Plans;

// These return NULL on failure.
const Op *op_load(Arena *arena, const Workspace *workspace, const char *name, Error *error);
const Plan *plan_load(Arena *arena, const Workspace *workspace, const char *name, Error *error);

// The plans that an op's name stands for: those that are not retired, and of them the ones in plain
// CUDA if there are any. Other languages and libraries are optional, and most compile slowly.
Strings op_usual_plans(Arena *arena, const Workspace *workspace, const char *op);

// A retired plan is used only where it is named. The mark is a file, which holds the reason.
bool plan_is_retired(const Workspace *workspace, const char *op, const char *plan);
const char *plan_retirement_path(Arena *arena, const char *op, const char *plan);

// The texts of its definitions and sources, as they are written, by their paths.
Json *plan_files(Arena *arena, const Plan *plan);

CellId cells_find(NamedCells cells, const char *name);  // NO_CELL if none has this name

// Whether it has a param, a `let` or a tensor of this name.
bool op_has_name(const Op *op, const char *name);

bool plan_is_dynamic(const Plan *plan, int param);
CellId plan_model_term(const Plan *plan, const char *name);  // NO_CELL if it has none
