// Work is a CUDA graph, whether it is checked or timed: the two look alike to a kernel, and no
// launch overhead falls between stages.
#include <math.h>

#include "exec/cuda/gpu.h"
#include "exec/cuda/multi_gpu.h"
#include "exec/cuda/pipeline.h"
#include "exec/cuda/spans.h"
#include "program/ranks.h"

struct Work {
  Arena *arena;
  CUgraphExec graph;             // NULL if there is nothing to run
  const Assignment *assignment;  // NULL unless it comes from `prepare`
  GraphOutline outline;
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

static bool instantiate(const Driver *driver, CUgraph graph, Work *work, Error *error) {
  size_t count = 0;
  CUresult result = driver->cuGraphGetNodes(graph, NULL, &count);
  CUgraphNode *nodes = NEW_ARRAY(work->arena, CUgraphNode, count);
  if (!result && count) result = driver->cuGraphGetNodes(graph, nodes, &count);
  for (size_t i = 0; !result && i < count; i++) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    result = driver->cuGraphNodeGetType(nodes[i], &type);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) LIST_PUSH(work->arena, work->outline.kernel_nodes, i);
  }
  if (!driver_check(driver, result, "read the graph", error)) return false;
  return !count || driver_check(driver, driver->cuGraphInstantiate(&work->graph, graph, 0),
                                "make a graph", error);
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
  ok = ok && driver_check(driver, ended, "capture the launch", error) &&
       instantiate(driver, graph, work, error);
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
  // Ranks with a GPU each are captured rank by rank, and those that share one stage by stage.
  const int stages = routine->launch.stage_count;
  const int ranks = MAX_OF(ranks_in_node(&routine->launch), 1);
  for (int i = 0; i < stages * ranks; i++)
    LIST_PUSH(work->arena, work->outline.parts, (size_t)(spreads ? i % stages : i / ranks));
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
  work->outline.is_joined = true;
  for (size_t i = 0; i < count; i++) {
    for (size_t kernel = 0; kernel < works[i]->outline.parts.count; kernel++)
      LIST_PUSH(work->arena, work->outline.parts, i);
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

static void collect_spans(Gpu *gpu, Span *spans) {
  SCRATCH(scratch);
  const Records records = gpu->activity ? activity_take(gpu->activity, scratch) : (Records){0};
  size_t next = 0;
  EACH (run, gpu->runs) {
    Records own = {0};
    while (run->work->graph && next < records.count &&
           (!own.count || records.items[next].launch == own.items->launch))
      LIST_PUSH(scratch, own, records.items[next++]);
    if (!run->timed || !spans) continue;
    *spans++ = run->start ? span_of_events(gpu, run) : span_of_records(&run->work->outline, own);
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
