// Results on a terminal: the parts that several tools show in the same way, and the long views.
#pragma once

#include "render/screen.h"
#include "store/report.h"

// The verdict and its reason, with `subject` after a pass.
void view_verdict(Screen *screen, const Json *report, const char *subject);
void view_diagnostics(Screen *screen, const Report *report);
void view_assumed(Screen *screen, const Json *result);  // the limits that a target only assumes
void view_violations(Screen *screen, const Report *report);
void view_tiling(Screen *screen, const Report *report);

// A time with its spread, and beside the roofline and the baseline.
void view_timing(Screen *screen, Timing timing);

// All that `check` and `evaluate` give, and all that the tools of the other names do.
void view_attempt(Screen *screen, const Json *result);
void view_history(Screen *screen, const Json *result);
void view_profile(Screen *screen, const Json *report);
void view_trace(Screen *screen, const Json *result);

// "rmsnorm_rows tokens=7 hidden=8"
const char *view_subject(Arena *arena, const Json *report);

// " (by the tolerance ...)" for a report, run or board that has one, or else nothing.
const char *view_tolerance(Arena *arena, const Json *json);
