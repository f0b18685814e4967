#include "front/http/labs.h"

#include <pthread.h>

#include "base/clock.h"

// A caller's place in the line, on its own stack.
typedef struct Waiter {
  struct Waiter *next;
} Waiter;

struct LabPool {
  Arena *arena;
  const char *workspace;
  pthread_mutex_t mutex;
  size_t unlent;  // labs that are idle, or not opened yet
  LIST(Lab *) idle;
  Waiter *line;
};

LabPool *lab_pool_open(const char *workspace, size_t size) {
  Arena *arena = arena_open();
  LabPool *pool = NEW(arena, LabPool);
  *pool = (LabPool){arena, str_copy(arena, workspace), PTHREAD_MUTEX_INITIALIZER, .unlent = size};
  return pool;
}

void lab_pool_close(LabPool *pool) {
  if (!pool) return;
  EACH (lab, pool->idle) lab_close(*lab);
  arena_close(pool->arena);
}

static Waiter **link_to(LabPool *pool, const Waiter *waiter) {
  Waiter **link = &pool->line;
  while (*link != waiter) link = &(*link)->next;
  return link;
}

// The lab that was used last is lent first, so that no more are opened than are busy at once.
Lab *lab_pool_take(LabPool *pool, const Watch *watch, Error *error) {
  static const double GLANCE_S = 0.005;
  Waiter waiter = {0};
  pthread_mutex_lock(&pool->mutex);
  *link_to(pool, NULL) = &waiter;
  while ((pool->line != &waiter || !pool->unlent) && !watch_cancelled(watch)) {
    pthread_mutex_unlock(&pool->mutex);
    clock_sleep(GLANCE_S);
    pthread_mutex_lock(&pool->mutex);
  }
  *link_to(pool, &waiter) = waiter.next;
  Lab *lab = NULL;
  if (watch_continue(watch, error))
    lab =
        pool->idle.count ? pool->idle.items[--pool->idle.count] : lab_open(pool->workspace, error);
  if (lab) pool->unlent--;
  pthread_mutex_unlock(&pool->mutex);
  return lab;
}

void lab_pool_give(LabPool *pool, Lab *lab) {
  if (!lab) return;
  pthread_mutex_lock(&pool->mutex);
  LIST_PUSH(pool->arena, pool->idle, lab);
  pool->unlent++;
  pthread_mutex_unlock(&pool->mutex);
}
