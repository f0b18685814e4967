#include "base/watch.h"

#include "base/clock.h"

bool watch_cancelled(const Watch *watch) {
  return watch && atomic_load(&watch->cancelled);
}

bool watch_expired(const Watch *watch) {
  if (watch_cancelled(watch)) return true;
  return watch && watch->deadline > 0 && clock_seconds() > watch->deadline;
}

bool watch_continue(const Watch *watch, Error *error) {
  if (!watch_cancelled(watch)) return true;
  error_set(error, ERROR_CANCELLED, "cancelled");
  return HINT(error, "finished results are kept; run the command again to go on");
}

void watch_progress(const Watch *watch, const char *activity, size_t done, size_t total) {
  if (watch && watch->on_progress) watch->on_progress(watch->listener, activity, done, total);
}
