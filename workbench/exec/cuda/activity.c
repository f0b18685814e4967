#include "exec/cuda/activity.h"

#include <cupti_activity.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/install.h"

#define CUPTI_FUNCTIONS(X)          \
  X(cuptiActivityRegisterCallbacks) \
  X(cuptiActivityEnable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord)

struct Activity {
  CUPTI_FUNCTIONS(FUNCTION_POINTER)
  pthread_mutex_t mutex;  // CUPTI may deliver from a thread of its own
  Arena *arena;
  Records records;
};

// CUPTI's callbacks take no context, so this has to be a global.
static Activity recorder = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
  enum { BUFFER_BYTES = 1 << 20 };
  *buffer = malloc(BUFFER_BYTES);
  *size = *buffer ? BUFFER_BYTES : 0;
  *most_records = 0;
}

static void keep(uint32_t graph, Record record) {
  if (graph) LIST_PUSH(recorder.arena, recorder.records, record);
}

// The records are read as those of CUDA 12.4. Later ones only add members at the end.
static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
  (void)context, (void)stream, (void)size;
  pthread_mutex_lock(&recorder.mutex);
  CUpti_Activity *record = NULL;
  while (recorder.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;
      keep(kernel->graphId,
           (Record){kernel->correlationId, kernel->graphNodeId, kernel->start, kernel->end, true});
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const CUpti_ActivityMemset4 *fill = (const CUpti_ActivityMemset4 *)record;
      keep(fill->graphId,
           (Record){fill->correlationId, fill->graphNodeId, fill->start, fill->end, false});
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const CUpti_ActivityMemcpy5 *copy = (const CUpti_ActivityMemcpy5 *)record;
      keep(copy->graphId,
           (Record){copy->correlationId, copy->graphNodeId, copy->start, copy->end, false});
    }
  }
  pthread_mutex_unlock(&recorder.mutex);
  free(buffer);
}

Activity *activity_start(void) {
#define SYMBOL(name) FUNCTION_SYMBOL(Activity, name)
  static const Symbol SYMBOLS[] = {CUPTI_FUNCTIONS(SYMBOL)};
  void *library = toolkit_open_library("libcupti");
  if (!library || library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), &recorder)) return NULL;
  recorder.arena = arena_open();
  const bool recording =
      recorder.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer) == CUPTI_SUCCESS &&
      recorder.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
      recorder.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET) == CUPTI_SUCCESS &&
      recorder.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY) == CUPTI_SUCCESS;
  return recording ? &recorder : NULL;
}

static int by_launch_and_start(const void *left, const void *right) {
  const Record *a = left;
  const Record *b = right;
  if (a->launch != b->launch) return a->launch < b->launch ? -1 : 1;
  return ORDER_OF(a->start_ns, b->start_ns);
}

Records activity_take(Activity *activity, Arena *arena) {
  activity->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  pthread_mutex_lock(&activity->mutex);
  Records taken = {0};
  EACH (record, activity->records) LIST_PUSH(arena, taken, *record);
  activity->records.count = 0;
  pthread_mutex_unlock(&activity->mutex);
  LIST_SORT(taken, by_launch_and_start);
  return taken;
}
