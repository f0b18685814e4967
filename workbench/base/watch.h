// The caller's hold on long work: it hears of progress, and can cancel or set a deadline.
// Every function accepts NULL, for work that nobody watches.
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "base/error.h"

typedef struct {
  atomic_bool cancelled;  // may be set from another thread or a signal handler
  double deadline;        // by clock_seconds(); when a search returns its best so far; 0 for none
  void (*on_progress)(void *listener, const char *activity, size_t done, size_t total);
  void *listener;
} Watch;

bool watch_cancelled(const Watch *watch);

// Cancelled, or past the deadline.
bool watch_expired(const Watch *watch);

// False, with an ERROR_CANCELLED, once cancelled.
bool watch_continue(const Watch *watch, Error *error);

void watch_progress(const Watch *watch, const char *activity, size_t done, size_t total);
