#include "program/verdict.h"

static const char *const NAMES[VERDICT_COUNT] = {
    [VERDICT_PASS] = "pass",
    [VERDICT_INVALID] = "invalid",
    [VERDICT_COMPILE_ERROR] = "compile_error",
    [VERDICT_WRONG] = "wrong",
    [VERDICT_FAULT] = "fault",
    [VERDICT_TIMEOUT] = "timeout",
    [VERDICT_UNSUPPORTED] = "unsupported",
};

const char *verdict_name(Verdict verdict) {
  return NAMES[verdict];
}

Verdict verdict_from_name(const char *name) {
  for (int verdict = 0; verdict < VERDICT_COUNT; verdict++) {
    if (str_equal(name, NAMES[verdict])) return (Verdict)verdict;
  }
  return VERDICT_FAULT;
}

Json *finding_fail(Finding *finding, Arena *arena, Verdict verdict, const char *cause,
                   const char *format, ...) {
  Json *evidence = json_object(arena);
  if (!finding_passed(finding)) return evidence;
  Text reason = text_open(arena);
  va_list arguments;
  va_start(arguments, format);
  text_vprintf(&reason, format, arguments);
  va_end(arguments);
  *finding = (Finding){verdict, cause, reason.data, evidence};
  return evidence;
}

void finding_write(const Finding *finding, Json *object) {
  json_set_string(object, "verdict", verdict_name(finding->verdict));
  json_set_string(object, "reason", finding->reason);
  if (finding->cause) json_set_string(object, "cause", finding->cause);
  if (json_count(finding->evidence)) json_set(object, "evidence", finding->evidence);
}

Finding finding_read(const Json *object) {
  return (Finding){
      .verdict = verdict_from_name(json_get_text(object, "verdict")),
      .cause = json_get_text(object, "cause"),
      .reason = json_get_text(object, "reason"),
      .evidence = json_get(object, "evidence"),
  };
}
