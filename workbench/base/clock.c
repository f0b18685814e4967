#include "base/clock.h"

#include <time.h>

#include "base/text.h"

double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

char *clock_stamp(Arena *arena) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  struct tm parts;
  char seconds[32];
  strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
  return str_format(arena, "%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

void clock_sleep(double seconds) {
  const time_t whole = (time_t)seconds;
  const struct timespec span = {whole, (long)((seconds - (double)whole) * 1e9)};
  nanosleep(&span, NULL);
}
