// An op's params: how they are declared, and reading values for them as people write them.
#pragma once

#include "expr/value.h"

enum { MAX_PARAMS = 32, MAX_LIST_LENGTH = 4096 };

typedef enum {
  PARAM_INT,
  PARAM_FLOAT,
  PARAM_BOOL,
  PARAM_ENUM,
  PARAM_DTYPE,
  PARAM_LIST,
  PARAM_LAYOUT
} ParamType;

typedef struct {
  const char *name;
  ParamType type;
  Value fallback;  // the default
  double min, max;
  LIST(Value) values;  // if there are any, the only ones allowed
  Strings choices;     // of an enum or a dtype
  bool feature;
  bool infer_largest;  // where several values give a tensor's size
  const Json *json;
} Param;

typedef LIST(Param) ParamList;

// A value for each param, in the op's order.
typedef struct {
  Value values[MAX_PARAMS];
} Params;

bool params_declare(Arena *arena, const Json *declarations, ParamList *list, Error *error);
int params_find(ParamList list, const char *name);  // -1 if absent
Params params_default(ParamList list);

// Overwrites the values that the object `given` names. It may be NULL.
bool params_read(Arena *arena, ParamList list, const Json *given, Params *params, Error *error);

// The same values, with their texts and lists in this arena.
Params params_copy(Arena *arena, ParamList list, const Params *params);

bool params_equal(ParamList list, const Params *a, const Params *b);

// How far apart two shapes are, by the ratios of their sizes. A list's size is its sum. Floats only
// break ties, and a difference of any other kind counts as a factor of 16.
typedef struct {
  double product;
  double largest;
} Distance;

Distance params_distance(ParamList list, const Params *a, const Params *b);

bool param_admits(const Param *param, Value value);

// Features at their default are left out, so that the text stays the same when an op grows.
Json *params_to_json(Arena *arena, ParamList list, const Params *params);
