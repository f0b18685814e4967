#include "lab/tolerance.h"

#include <math.h>
#include <string.h>

#include "base/schema.h"

bool tolerance_read(Arena *arena, const Json *given, const Json **tolerance, Error *error) {
  static const Key KEYS[] = {{"rtol", IS_NUMBER | IS_STRING}, {"atol", IS_NUMBER | IS_STRING}, {0}};
  *tolerance = NULL;
  if (!json_count(given)) return true;
  if (!schema_check(given, KEYS, error)) return false;
  Json *whole = json_object(arena);
  for (const Key *key = KEYS; key->name; key++) {
    const Json *member = json_get(given, key->name);
    double value = 0;
    if (member && !schema_number(member, &value, error)) return false;
    if (value < 0 || !isfinite(value)) {
      schema_error(error, member, "a tolerance must be finite, and cannot be negative");
      return HINT(error, "write one such as rtol=1e-2,atol=1e-3");
    }
    json_set_number(whole, key->name, value);
  }
  *tolerance = whole;
  return true;
}

const Posed *tolerance_pose(Arena *arena, const Op *op, const Params *params, const Target *target,
                            const Json *tolerance, Error *error) {
  const Posed *own = op_pose(arena, op, params, target, error);
  if (!own || !tolerance) return own;
  Posed *posed = arena_copy(arena, own, sizeof *own);
  Problem *problem = &posed->problem;
  const double rtol = json_get_number(tolerance, "rtol");
  const double atol = json_get_number(tolerance, "atol");
  bool applies = false;
  for (Tensor *t = problem->tensors; t < problem->tensors + problem->tensor_count; t++) {
    if (!t->buffer.present || !role_is_output(t->buffer.role) || !dtype_is_float(t->buffer.dtype) ||
        t->comparison == COMPARE_VERIFY)
      continue;
    t->comparison = COMPARE_TOLERANCE;
    t->rtol = rtol;
    t->atol = atol;
    applies = true;
  }
  if (!applies) {
    error_set(error, ERROR_BAD_INPUT, "the op `%s` has no output that a tolerance could apply to",
              op->name);
    return HINT_NULL(error,
                     "leave it out; integers are compared exactly, and a verifier has its own");
  }
  problem->exact_on_integers = false;
  const char *text = str_format(arena, "%s %a %a", problem->digest.hex, rtol, atol);
  problem->digest = hash_of(text, strlen(text));
  return posed;
}
