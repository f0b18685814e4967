#include "program/verdict.h"

const char *const VERDICT_NAMES[VERDICT_COUNT + 1] = {
    [VERDICT_PASS] = "pass",
    [VERDICT_INVALID] = "invalid",
    [VERDICT_COMPILE_ERROR] = "compile_error",
    [VERDICT_WRONG] = "wrong",
    [VERDICT_FAULT] = "fault",
    [VERDICT_TIMEOUT] = "timeout",
    [VERDICT_UNSUPPORTED] = "unsupported",
};

const Member FINDING_SHAPE[] = {
    MEMBER(Finding, verdict, MEMBER_CHOICE, 0, "Only a pass is ever ranked",
           .choices = VERDICT_NAMES),
    MEMBER(Finding, reason, MEMBER_TEXT, MEMBER_NULLABLE, "Why it did not pass"),
    MEMBER(Finding, cause, MEMBER_TEXT, MEMBER_OPTIONAL, "A stable word for the kind of failure"),
    MEMBER(Finding, evidence, MEMBER_OBJECT, MEMBER_OPTIONAL, "Where and how it failed"),
    {0},
};

const Member HAZARD_SHAPE[] = {
    FIELD(cause, MEMBER_TEXT, 0, "A stable word for the kind of hazard"),
    FIELD(file, MEMBER_TEXT, 0, "The source file"),
    FIELD(line, MEMBER_INT, 0, "The line in it"),
    FIELD(reason, MEMBER_TEXT, 0, "What the thread does, and how to mend it"),
    {0},
};

const char *verdict_name(Verdict verdict) {
  return VERDICT_NAMES[verdict];
}

Verdict verdict_from_name(const char *name) {
  const int verdict = strings_find(strings_of(VERDICT_NAMES), name);
  return verdict < 0 ? VERDICT_FAULT : (Verdict)verdict;
}

Json *finding_fail(Finding *finding, Arena *arena, Verdict verdict, const char *cause,
                   const char *format, ...) {
  Json *evidence = json_object(arena);
  if (!finding_passed(finding)) return evidence;
  va_list arguments;
  va_start(arguments, format);
  const char *reason = str_vformat(arena, format, arguments);
  va_end(arguments);
  *finding = (Finding){verdict, cause, reason, evidence};
  return evidence;
}

void finding_write(const Finding *finding, Json *object) {
  Finding written = *finding;
  if (!json_count(written.evidence)) written.evidence = NULL;
  shape_write(FINDING_SHAPE, &written, object);
}

Finding finding_read(const Json *object) {
  Finding finding;
  shape_read(FINDING_SHAPE, object, &finding);
  finding.verdict = verdict_from_name(json_get_text(object, "verdict"));  // unknown is not a pass
  return finding;
}

static bool agree_on(const Json *a, const Json *b, const char *key) {
  return json_equal(json_get(a, key), json_get(b, key));
}

void hazards_add(Json *hazards, const Json *hazard) {
  enum { MOST_HAZARDS = 16 };
  JSON_EACH (known, hazards) {
    if (agree_on(known, hazard, "line") && agree_on(known, hazard, "cause") &&
        agree_on(known, hazard, "file"))
      return;
  }
  if (json_count(hazards) < MOST_HAZARDS) json_push(hazards, hazard);
}
