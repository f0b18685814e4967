// JSON as people write it, and as kwb prints it.
#include "base/json.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/show.h"
#include "unit.h"

static Json *parse(Arena *arena, const char *text, Error *error) {
  return json_parse(arena, text, strlen(text), "a.json", error);
}

static void keeps_what_was_meant(void **state) {
  (void)state;
  static const char *const CASES[][2] = {
      {"[9223372036854775807, -9007199254740993]", "[9223372036854775807,-9007199254740993]"},
      {"[\"a // b\", \"/* c */\", \",]\",]", "[\"a // b\",\"/* c */\",\",]\"]"},
      {"{\"a\": 1, // \"b\": 2\n}", "{\"a\":1}"},
      {"{\"a\": 1, \"A\": 2}", "{\"a\":1,\"A\":2}"},
      {"\"\\\\\" // x", "\"\\\\\""},
      {"0.1", "0.1"},
  };
  SCRATCH(arena);
  Error error;
  for (size_t i = 0; i < COUNT_OF(CASES); i++)
    assert_string_equal(json_print(arena, parse(arena, CASES[i][0], &error)), CASES[i][1]);
}

static void refuses_what_is_unclear(void **state) {
  (void)state;
  static const char *const CASES[] = {
      "",      "[,]", "[1,,]", "{} {}", "[1 /* open", "[{\"a\": 1, \"a\": 1}]", "\"a\\u0000b\"",
      "1e999", "NaN",
  };
  SCRATCH(arena);
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    Error error = {0};
    if (parse(arena, CASES[i], &error)) fail_msg("%s was read", CASES[i]);
    assert_true(str_starts(error.message, "a.json") && *error.hint);
  }
}

static Json *random_value(Arena *arena, uint64_t *seed, int depth) {
  const uint64_t bits = random_next(seed);
  const uint64_t kind = random_next(seed) % (depth ? 6 : 4);
  if (kind == 0) return json_bool(arena, bits % 2);
  if (kind == 1) return json_int(arena, (int64_t)bits);
  if (kind == 2) return json_number(arena, ldexp((double)(bits >> 11), (int)(bits % 400) - 300));
  if (kind == 3) return json_string(arena, str_sanitize(arena, (const char *)&bits, sizeof bits));
  Json *container = kind == 4 ? json_array(arena) : json_object(arena);
  for (int i = 0; i < (int)(bits % 5); i++) {
    const Json *item = random_value(arena, seed, depth - 1);
    if (kind == 4) json_push(container, item);
    if (kind == 5) json_set(container, str_format(arena, "\"//%d", i), item);
  }
  return container;
}

static void reads_what_it_prints(void **state) {
  (void)state;
  uint64_t seed = 4;
  for (int i = 0; i < 3000; i++) {
    SCRATCH(arena);
    Error error;
    const Json *value = random_value(arena, &seed, 4);
    const char *text = i % 2 ? json_print(arena, value) : json_pretty(arena, value);
    const Json *again = parse(arena, text, &error);
    if (!again || !json_equal(value, again)) fail_msg("%s changed", text);
  }
}

static void fills_a_pattern_with_fields(void **state) {
  (void)state;
  static const char OBJECT[] =
      "{\"plan\": \"a{b}\", \"runs\": 12, \"us\": 1536.25, \"gone\": null, \"of\": [\"x\", \"y\"], "
      "\"tiling\": {\"m\": 1, \"n\": 2}}";
  static const char *const CASES[][2] = {
      {"{runs} runs of {plan}.", "12 runs of a{b}."},
      {"{us:time}, {us:bytes}, {us:.0f}, {us:.2g}", "1536 us, 1.54 kB, 1536, 1.5e+03"},
      {"{tiling}; {tiling:tiling}; {of}; {plan:.1s}", "m=1 n=2; m=1,n=2; x, y; a"},
      {"{gone} {absent} {gone:time}", "- - -"},
  };
  SCRATCH(arena);
  Error error;
  const Json *object = parse(arena, OBJECT, &error);
  for (size_t i = 0; i < COUNT_OF(CASES); i++)
    assert_string_equal(show_fields(arena, object, CASES[i][0]), CASES[i][1]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(keeps_what_was_meant),
      cmocka_unit_test(refuses_what_is_unclear),
      cmocka_unit_test(reads_what_it_prints),
      cmocka_unit_test(fills_a_pattern_with_fields),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
