// Work is a CUDA graph, whether it is checked or timed: the two look alike to a kernel, and no
// launch overhead falls between stages.
#include <math.h>

#include "exec/cuda/gpu.h"
#include "exec/cuda/multi_gpu.h"
#include "exec/cuda/pipeline.h"
#include "program/ranks.h"

// A stage, by which the timer's records are told apart.
typedef struct {
  const char *symbol;
  size_t part;  // of the span
} Expected;

struct Work {
  Arena *arena;
  CUgraphExec graph;             // NULL if there is nothing to run
  const Assignment *assignment;  // NULL unless it comes from `prepare`
  LIST(Expected) stages;
  int ranks;       // each of which runs every stage
  MultiGpu *gpus;  // NULL unless its ranks have a GPU each
};

typedef struct {
  const Driver *driver;
  const Assignment *assignment;
  Launch launch;  // with the ranks side by side
  NodeAddresses node;
  Streams streams;  // they shape the graph, which does not keep them
} Capture;

static bool capture_stages(void *context, void *stream, Error *error) {
  Capture *capture = context;
  const Driver *driver = capture->driver;
  const Assignment *assignment = capture->assignment;
  Pipeline pipeline;
  pipeline_set(&pipeline, &capture->launch);
  for (int i = 0; i < pipeline.launch.stage_count; i++) {
    const Stage *stage = &pipeline.launch.stages[i];
    pipeline.kernels[i] = *routine_kernel(assignment->routine, stage);
    pipeline.functions[i] = assignment->modules[stage->unit]->functions.items[stage->kernel];
    if (!driver_allow_stage(driver, pipeline.functions[i], stage, error)) return false;
  }
  const RankPlace place = {.node = &capture->node};
  capture->streams.of_lane[0] = stream;
  const CUresult result =
      streams_provide(driver, &capture->streams, pipeline.lanes.count, pipeline.lanes.stage_count);
  return driver_check(driver, result, "make side streams", error) &&
         pipeline_enqueue(driver, &pipeline, assignment->addresses,
                          pipeline.launch.ranks ? &place : NULL, &capture->streams, error);
}

static bool build_graph(const Gpu *gpu, NativeLaunch launch, void *context, Work *work,
                        Error *error) {
  const Driver *driver = &gpu->driver;
  if (!driver_check(driver,
                    driver->cuStreamBeginCapture(gpu->stream, CU_STREAM_CAPTURE_MODE_RELAXED),
                    "start a capture", error)) {
    return false;
  }
  bool ok = launch(context, gpu->stream, error);
  CUgraph graph = NULL;
  const CUresult ended = driver->cuStreamEndCapture(gpu->stream, &graph);
  size_t nodes = 0;
  ok =
      ok && driver_check(driver, ended, "capture the launch", error) &&
      driver_check(driver, driver->cuGraphGetNodes(graph, NULL, &nodes), "read the graph", error) &&
      (!nodes || driver_check(driver, driver->cuGraphInstantiate(&work->graph, graph, 0),
                              "make a graph", error));
  if (graph) driver->cuGraphDestroy(graph);
  return ok;
}

Work *gpu_prepare_native(Executor *executor, NativeLaunch launch, void *context) {
  if (executor->lost) return NULL;
  Arena *arena = arena_open();
  Work *work = NEW(arena, Work);
  work->arena = arena;
  Error error;
  if (build_graph(gpu_of(executor), launch, context, work, &error)) return work;
  finding_fail(&executor->finding, executor->arena, VERDICT_INVALID, "launch", "%s", error.message);
  arena_close(arena);
  return NULL;
}

static Work *prepare_spread(Executor *executor, const Assignment *assignment) {
  Error error;
  MultiGpu *gpus = executor->lost ? NULL : multi_gpu_open(gpu_of(executor), assignment, &error);
  if (!gpus && !executor->lost) {
    finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "ranks", "%s",
                 error.message);
  }
  Work *work = gpus ? gpu_prepare_native(executor, multi_gpu_launch, gpus) : NULL;
  if (work) work->gpus = gpus;
  if (!work) multi_gpu_close(gpus);
  return work;
}

static Work *refuse_ranks(Executor *executor, const char *why) {
  finding_fail(&executor->finding, executor->arena, VERDICT_UNSUPPORTED, "ranks", "%s", why);
  return NULL;
}

static Work *prepare_here(Executor *executor, const Assignment *assignment) {
  Capture capture = {&gpu_of(executor)->driver, assignment, .launch = assignment->routine->launch};
  const int node = assignment->part ? assignment->part->node : 0;
  if (ranks_use_multicast(&capture.launch)) {
    return refuse_ranks(
        executor,
        "multicast needs a GPU for each rank: use --device cuda:0+1+2+3, or --device sim");
  }
  if (capture.launch.ranks && !ranks_set_side_by_side(&capture.launch, node)) {
    return refuse_ranks(executor, "ranks that share a GPU have at most 32 stages in all: use "
                                  "--device cuda:0+1+2+3, or --device sim");
  }
  if (capture.launch.ranks) assignment_locate(assignment, node, &capture.node);
  Work *work = gpu_prepare_native(executor, capture_stages, &capture);
  streams_destroy(capture.driver, &capture.streams);
  return work;
}

Work *gpu_prepare(Executor *executor, const Assignment *assignment) {
  if (assignment->routine->launch.nodes && !assignment->part) {
    return refuse_ranks(executor, "on GPUs, a plan with nodes needs a process for each node: run "
                                  "`kwb check` in each with --meet, or use --device sim");
  }
  const bool spreads = assignment->routine->launch.ranks && gpu_of(executor)->joined_count > 1;
  Work *work = spreads ? prepare_spread(executor, assignment) : prepare_here(executor, assignment);
  if (!work) return NULL;
  const Routine *routine = assignment->routine;
  work->assignment = arena_copy(work->arena, assignment, sizeof *assignment);
  work->ranks = MAX_OF(ranks_in_node(&routine->launch), 1);
  for (int i = 0; i < routine->launch.stage_count; i++) {
    const Kernel *kernel = routine_kernel(routine, &routine->launch.stages[i]);
    LIST_PUSH(work->arena, work->stages, (Expected){kernel->symbol, (size_t)i});
  }
  return work;
}

typedef struct {
  Capture capture;
  Work *const *works;
  size_t count;
} Joining;

static bool capture_joined(void *context, void *stream, Error *error) {
  Joining *joining = context;
  Capture *capture = &joining->capture;
  for (size_t i = 0; i < joining->count; i++) {
    capture->assignment = joining->works[i]->assignment;
    capture->launch = capture->assignment->routine->launch;
    if (i > 0) launch_follow(&capture->launch);
    if (!capture_stages(capture, stream, error)) return false;
  }
  return true;
}

Work *gpu_join(Executor *executor, Work *const *works, size_t count) {
  Joining joining = {{.driver = &gpu_of(executor)->driver}, works, count};
  Work *work = gpu_prepare_native(executor, capture_joined, &joining);
  streams_destroy(joining.capture.driver, &joining.capture.streams);
  if (!work) return NULL;
  work->ranks = 1;
  for (size_t i = 0; i < count; i++) {
    EACH (stage, works[i]->stages)
      LIST_PUSH(work->arena, work->stages, (Expected){stage->symbol, i});
  }
  return work;
}

void gpu_discard(Executor *executor, Work *work) {
  if (!work) return;
  if (work->graph && !executor->lost) gpu_of(executor)->driver.cuGraphExecDestroy(work->graph);
  multi_gpu_close(work->gpus);
  arena_close(work->arena);
}

static void record_event(Gpu *gpu, CUevent *event) {
  if (!gpu_check(gpu, gpu->driver.cuEventCreate(event, CU_EVENT_DEFAULT), "make an event")) return;
  gpu_check(gpu, gpu->driver.cuEventRecord(*event, gpu->stream), "record an event");
}

void gpu_enqueue(Executor *executor, Work *work, bool timed) {
  Gpu *gpu = gpu_of(executor);
  if (!work || executor->lost) return;
  Run run = {.work = work, .timed = timed};
  const bool by_events = timed && !gpu->activity;
  if (work->gpus) multi_gpu_copy_out(work->gpus);
  if (by_events) record_event(gpu, &run.start);
  if (work->graph) gpu_check(gpu, gpu->driver.cuGraphLaunch(work->graph, gpu->stream), "launch");
  if (by_events) record_event(gpu, &run.end);
  if (work->gpus) multi_gpu_copy_back(work->gpus);
  LIST_PUSH(gpu->arena, gpu->runs, run);
}

static Span span_of_events(Gpu *gpu, const Run *run) {
  float milliseconds = 0;
  gpu_check(gpu, gpu->driver.cuEventElapsedTime(&milliseconds, run->start, run->end),
            "read the events");
  gpu->driver.cuEventDestroy(run->start);
  gpu->driver.cuEventDestroy(run->end);
  Span span = span_of_no_parts();
  span.span_us = milliseconds * 1e3;
  span.busy_us = NAN;
  return span;
}

// Lets a part reach to the end of a record. Its first record says when it starts.
static void extend_part(Span *span, size_t part, const Record *record, uint64_t origin_ns) {
  if (isnan(span->stage_start_us[part]))
    span->stage_start_us[part] = (double)(record->start_ns - origin_ns) / 1e3;
  const double end_us = (double)(record->end_ns - origin_ns) / 1e3;
  span->stage_us[part] = fmax(span->stage_us[part], end_us - span->stage_start_us[part]);
}

// The records are in the order of their starts. Stages that share a kernel are matched in that
// order. With ranks, a stage has the time of the rank that started it first.
static Span span_of_records(const Work *work, const Record *records, size_t count) {
  Span span = span_of_no_parts();
  SCRATCH(scratch);
  int *matched = NEW_ARRAY(scratch, int, work->stages.count);
  uint64_t covered_until = records[0].start_ns;
  for (const Record *record = records; record < records + count; record++) {
    const uint64_t from = MAX_OF(record->start_ns, covered_until);
    covered_until = MAX_OF(record->end_ns, covered_until);
    span.busy_us += (double)(covered_until - from) / 1e3;
    for (size_t i = 0; i < work->stages.count; i++) {
      const Expected *stage = &work->stages.items[i];
      if (matched[i] == work->ranks || !str_equal(stage->symbol, record->kernel)) continue;
      if (!matched[i]++) extend_part(&span, stage->part, record, records[0].start_ns);
      break;
    }
  }
  span.span_us = (double)(covered_until - records[0].start_ns) / 1e3;
  return span;
}

static void collect_spans(Gpu *gpu, Span *spans) {
  SCRATCH(scratch);
  const Records records = gpu->activity ? activity_take(gpu->activity, scratch) : (Records){0};
  size_t next = 0;
  EACH (run, gpu->runs) {
    const size_t first = next;
    while (run->work->graph && next < records.count &&
           records.items[next].launch == records.items[first].launch)
      next++;
    if (!run->timed || !spans) continue;
    if (run->start) {
      *spans++ = span_of_events(gpu, run);
    } else if (next > first) {
      *spans++ = span_of_records(run->work, records.items + first, next - first);
    } else {
      *spans = span_of_no_parts();
      spans++->span_us = NAN;
    }
  }
}

void gpu_finish(Executor *executor, Span *spans) {
  Gpu *gpu = gpu_of(executor);
  if (!executor->lost &&
      gpu_check(gpu, gpu->driver.cuStreamSynchronize(gpu->stream), "run the kernel")) {
    collect_spans(gpu, spans);
  }
  gpu->runs.count = 0;
}
