#include "base/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "base/c_locale.h"

int threads_wanted(void) {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return cores < MOST_THREADS ? cores : MOST_THREADS;
}

typedef struct {
  size_t count;
  atomic_size_t next;
  void (*work)(void *context, size_t index);
  void *context;
} Chores;

static void *do_chores(void *shared) {
  USE_C_LOCALE;
  Chores *chores = shared;
  for (size_t index; (index = atomic_fetch_add(&chores->next, 1)) < chores->count;)
    chores->work(chores->context, index);
  return NULL;
}

void threads_run(size_t count, void (*work)(void *context, size_t index), void *context) {
  Chores chores = {count, 0, work, context};
  pthread_t helpers[MOST_THREADS];
  size_t started = 0;
  while (started + 1 < count && started + 1 < (size_t)threads_wanted() &&
         pthread_create(&helpers[started], NULL, do_chores, &chores) == 0)
    started++;
  do_chores(&chores);
  while (started) pthread_join(helpers[--started], NULL);
}

void threads_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  enum { NANOSECONDS = 1000000000, INTERVAL_NS = 20000000 };
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_sec += (until.tv_nsec + INTERVAL_NS) / NANOSECONDS;
  until.tv_nsec = (until.tv_nsec + INTERVAL_NS) % NANOSECONDS;
  pthread_cond_timedwait(condition, mutex, &until);
}
