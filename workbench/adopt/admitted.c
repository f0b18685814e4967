#include "adopt/admitted.h"

#include <string.h>

#include "adopt/draft.h"
#include "lab/variations.h"

enum { FEWEST_THREADS = 32, MOST_THREADS = 1024, MOST_WIDELY_SEARCHED = 2 };

static bool has_word(const char *text, const char *word) {
  for (const char *at = text; *word && (at = strstr(at, word)); at++) {
    if ((at == text || !str_is_word_char(at[-1])) && !str_is_word_char(at[strlen(word)]))
      return true;
  }
  return false;
}

// With the expressions of the op's `let`s that it names.
static const char *with_lets(Arena *arena, const Op *op, const char *text) {
  Strings added = {0};
  for (size_t before = SIZE_MAX; before != added.count;) {
    before = added.count;
    JSON_EACH (let, json_get(op->json, "let")) {
      if (has_word(text, json_key(let)) && strings_add(arena, &added, json_key(let)))
        text = str_format(arena, "%s %s", text, json_display(arena, let));
    }
  }
  return text;
}

static void push_name(Json *definition, const char *key, const char *name) {
  Json *names = json_get(definition, key);
  json_push(names ? names : json_set_array(definition, key),
            json_string(json_arena(definition), name));
}

static void hold_param(const Param *param, Value value, Json *definition) {
  Arena *arena = json_arena(definition);
  const char *format = value.kind == VALUE_STRING ? "%s == '%s'" : "%s == %s";
  draft_require(definition, str_format(arena, format, param->name, value_text(arena, value)),
                str_format(arena, "the kernel was adopted for one value of `%s`", param->name));
}

bool admit_params(const Subject *subject, const char *compiled, const char *passed,
                  Json *definition, Error *error) {
  Arena *arena = subject->arena;
  const Op *op = subject->op;
  if (op->recording.samples) return true;
  Params params = params_default(op->params);
  if (!params_read(arena, op->params, subject->params, &params, error)) return false;
  compiled = with_lets(arena, op, compiled);
  passed = with_lets(arena, op, passed);
  EACH (param, op->params) {
    const Value value = params.values[param - op->params.items];
    const bool is_number = param->type == PARAM_INT || param->type == PARAM_FLOAT;
    const bool is_choice = param->type == PARAM_BOOL || param->type == PARAM_ENUM;
    const bool is_compiled = has_word(compiled, param->name);
    const bool is_used = is_compiled || has_word(passed, param->name);
    if (param->feature && value_equal(value, param->fallback)) continue;
    if (subject->seen && param_is_size(param) && !is_used &&
        !json_get(subject->params, param->name)) {
      error_set(error, ERROR_BAD_INPUT, "the launch does not show what `%s` was", param->name);
      return HINT(error, "add %s=... with the value that the program had", param->name);
    }
    if (param->feature) push_name(definition, "supports", param->name);
    if ((is_number || is_choice) && !is_used) hold_param(param, value, definition);
    // Triton specialises on its arguments' values, and would lose its vector loads.
    if (is_number && is_used && !is_compiled && !param->feature &&
        subject->outline.language == LANGUAGE_CUDA)
      push_name(definition, "dynamic", param->name);
  }
  return true;
}

static int compare_numbers(const void *a, const void *b) {
  const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
  return ORDER_OF(first, second);
}

static void write_configured_values(const Json *configs, const char *key, Json *values) {
  LIST(int64_t) numbers = {0};
  JSON_EACH (config, configs) {
    if (json_is_int(json_get(config, key)))
      LIST_PUSH(json_arena(values), numbers, json_get_int(config, key, 0));
  }
  LIST_SORT(numbers, compare_numbers);
  EACH (number, numbers) {
    if (number == numbers.items || *number != number[-1])
      json_push(values, json_int(json_arena(values), *number));
  }
}

// The judge turns away those with which the kernel does not work.
static void write_nearby_values(const TunedNumber *field, int64_t reach, Json *values) {
  const int64_t start = field->fallback;
  const int64_t lowest = field->is_whole_block ? MIN_OF(start, FEWEST_THREADS) : start / reach;
  const int64_t highest = field->is_whole_block ? MAX_OF(start, MOST_THREADS) : start * reach;
  int64_t value = start;
  while (value % 2 == 0 && value / 2 >= lowest) value /= 2;
  for (; value <= highest; value *= 2) json_push(values, json_int(json_arena(values), value));
}

static const char *configured_key(const Filler *filler, const TunedNumber *field) {
  const char *key = field->blank ? field->blank->name : NULL;
  return key && json_get(json_first(filler->subject->outline.configs), key) ? key : NULL;
}

// Without this rule, which is left out if it is too long, all combinations are searched.
static void require_a_config(const Filler *filler, Json *definition) {
  Arena *arena = json_arena(definition);
  const Json *tiling = json_get(definition, "tiling");
  Strings configs = {0};
  JSON_EACH (config, filler->subject->outline.configs) {
    Strings terms = {0};
    EACH (field, filler->fields) {
      const char *key = configured_key(filler, field);
      if (key && json_count(json_get(json_get(tiling, field->name), "values")) > 1)
        LIST_PUSH(
            arena, terms,
            str_format(arena, "%s == %s", field->name, json_print(arena, json_get(config, key))));
    }
    if (terms.count) strings_add(arena, &configs, str_join(arena, terms, " && "));
  }
  const char *that = str_join(arena, configs, " || ");
  if (configs.count && configs.count < EXPR_MAX_DEPTH / 2 && strlen(that) < EXPR_MAX_BYTES)
    draft_require(definition, that, "it is one of the autotuner's configurations");
}

void admit_tilings(const Filler *filler, const char *used, Json *definition) {
  Json *tiling = json_object(json_arena(definition));
  const int64_t reach = filler->fields.count <= MOST_WIDELY_SEARCHED ? 4 : 2;
  EACH (field, filler->fields) {
    if (!has_word(used, field->name)) continue;
    Json *json = json_set_object(tiling, field->name);
    json_set_int(json, "default", field->fallback);
    Json *values = json_set_array(json, "values");
    const char *key = configured_key(filler, field);
    if (key) {
      write_configured_values(filler->subject->outline.configs, key, values);
    } else {
      write_nearby_values(field, reach, values);
    }
  }
  if (json_count(tiling)) json_set(definition, "tiling", tiling);
  require_a_config(filler, definition);
}
