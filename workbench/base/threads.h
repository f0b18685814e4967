// What the pools of threads share.
#pragma once

#include <pthread.h>

enum { MOST_THREADS = 32 };

// How many threads a pool should have: one for each core that this process may use.
int threads_wanted(void);

// Calls `work` with each index below `count`, side by side, and returns when all have ended.
void threads_run(size_t count, void (*work)(void *context, size_t index), void *context);

// Waits for the condition, but wakes in time for the caller to notice a cancellation.
void threads_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *mutex);
