// The conversions and comparisons on which every verdict rests.
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "judge/elements.h"
#include "unit.h"

static const Dtype NARROW_FLOATS[] = {DTYPE_F16, DTYPE_BF16, DTYPE_E4M3, DTYPE_E5M2, DTYPE_E2M1};

static void every_code_reads_back(void **state) {
  (void)state;
  for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    const NumberFormat format = number_format(dtype);
    for (Bits code = 0; format.bits <= 16 && code < 1ULL << format.bits; code++) {
      const double value = number_decode(&format, code);
      if (!isnan(value)) assert_int_equal(number_encode(&format, value), code);
    }
  }
}

static void ties_go_to_the_even_code(void **state) {
  (void)state;
  for (size_t i = 0; i < sizeof NARROW_FLOATS / sizeof *NARROW_FLOATS; i++) {
    const NumberFormat format = number_format(NARROW_FLOATS[i]);
    for (Bits code = 0; number_decode(&format, code) < format.largest; code++) {
      const double tie = (number_decode(&format, code) + number_decode(&format, code + 1)) / 2;
      assert_int_equal(number_encode(&format, tie), code + code % 2);
      assert_int_equal(number_encode(&format, nextafter(tie, 0)), code);
      assert_int_equal(number_encode(&format, nextafter(tie, INFINITY)), code + 1);
    }
  }
}

static void f32_rounds_as_the_processor_does(void **state) {
  (void)state;
  const NumberFormat format = number_format(DTYPE_F32);
  uint64_t seed = 2;
  for (int i = 0; i < 200000; i++) {
    const int exponent = (int)(random_next(&seed) % 300) - 225;
    const double value = ldexp((double)(int64_t)random_next(&seed), exponent);
    const float rounded = (float)value;
    uint32_t expected;
    memcpy(&expected, &rounded, sizeof expected);
    assert_int_equal(number_encode(&format, value), expected);
  }
}

static bool passes(double got, double expected, double bound) {
  Tally tally = {0};
  const NumberFormat format = number_format(DTYPE_F32);
  Bits stored = 0;
  number_store(&format, &stored, 0, number_encode(&format, got));
  const Compare compare = {
      .got = &stored,
      .expected = &expected,
      .bound = &bound,
      .format = format,
      .geometry = {.rank = 1, .dense = true, .shape = {1}, .strides = {1}, .elements = 1},
      .poison = 0xFFFFFFFF,
      .tally = &tally,
  };
  compare_element(&compare, 0, &tally.counts);
  return !tally.counts.wrong && !tally.counts.undefined;
}

static void an_element_is_held_to_its_bound(void **state) {
  (void)state;
  assert_true(passes(1 + 0x1p-10, 1, 0x1p-10));
  assert_false(passes(1 + 0x1p-10 + 0x1p-22, 1, 0x1p-10));
  assert_true(passes(1, 1 + 0x1p-25, 0));  // the output's own rounding
  assert_false(passes(1 + 0x1p-23, 1, 0));
  assert_false(passes(0, 4e-6, 1e-9));
}

static void infinities_match_and_nan_never_does(void **state) {
  (void)state;
  assert_true(passes(INFINITY, INFINITY, 0));
  assert_false(passes(-INFINITY, INFINITY, 0));
  assert_false(passes(INFINITY, 1, 1e30));
  assert_false(passes(NAN, 1, INFINITY));
  assert_false(passes(NAN, NAN, 1));
  assert_false(passes(1, 1, NAN));
}

static void normal_inputs_have_unit_variance(void **state) {
  (void)state;
  enum { COUNT = 100000 };
  double sum = 0;
  double squares = 0;
  for (Bits key = 0; key < COUNT; key++) {
    const double value = draw_normal(scramble(key));
    sum += value;
    squares += value * value;
  }
  assert_true(fabs(sum / COUNT) < 0.01 && fabs(squares / COUNT - 1) < 0.02);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_code_reads_back),
      cmocka_unit_test(ties_go_to_the_even_code),
      cmocka_unit_test(f32_rounds_as_the_processor_does),
      cmocka_unit_test(an_element_is_held_to_its_bound),
      cmocka_unit_test(infinities_match_and_nan_never_does),
      cmocka_unit_test(normal_inputs_have_unit_variance),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
