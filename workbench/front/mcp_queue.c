#include "front/mcp_queue.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "workspace/changes.h"

// The rest of the patience is for a search's final round.
static const double SEARCH_SHARE = 0.7;
static const double DRAIN_SECONDS = 3, DRAIN_POLL_SECONDS = 0.005;

typedef struct Job {
  McpQueue *queue;
  Arena *arena;         // the running thread's, until the job has its answer
  Arena *waiter_arena;  // under the queue's mutex, like all below
  const Json *request;  // that began it
  const Json *waiter;   // the request that awaits the answer, if one does
  double due;           // when the waiter is told to ask again
  Watch watch;
  bool started;
  int64_t last_change;  // of the workspace, when it started
  Json *answer;         // kept until it is asked for again
  struct Job *next;
} Job;

struct McpQueue {
  Lab *lab;
  int output;
  double patience_s;
  pthread_t thread;
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  Job *jobs;  // oldest first
  size_t finished;
  bool closing;
  bool client_gone;
};

static void send_locked(McpQueue *queue, const Json *message) {
  if (!message || queue->client_gone) return;
  SCRATCH(arena);
  const char *line = str_format(arena, "%s\n", json_print(arena, message));
  for (size_t left = strlen(line); left && !queue->client_gone;) {
    const ssize_t written = write(queue->output, line, left);
    if (written > 0) {
      line += written;
      left -= (size_t)written;
    } else if (errno == EAGAIN) {
      poll(&(struct pollfd){.fd = queue->output, .events = POLLOUT}, 1, -1);
    } else {
      queue->client_gone = errno != EINTR;
    }
  }
}

void mcp_queue_send(McpQueue *queue, const Json *message) {
  pthread_mutex_lock(&queue->mutex);
  send_locked(queue, message);
  pthread_mutex_unlock(&queue->mutex);
}

static void remove_job(McpQueue *queue, Job *job) {
  Job **link = &queue->jobs;
  while (*link != job) link = &(*link)->next;
  *link = job->next;
  arena_close(job->waiter_arena);
  arena_close(job->arena);
}

static const Json *param_of(const Json *request, const char *key) {
  return json_get(json_get(request, "params"), key);
}

static bool is_tool_call(const Json *request) {
  return json_get(request, "id") && str_equal(json_get_text(request, "method"), "tools/call");
}

static const Tool *tool_of(const Job *job) {
  Error unknown;
  const char *name = json_text(param_of(job->request, "name"));
  return name ? tools_find(name, &unknown) : NULL;
}

static void forward_progress(void *context, const Json *notification) {
  Job *job = context;
  pthread_mutex_lock(&job->queue->mutex);
  const Json *token = json_get(param_of(job->waiter, "_meta"), "progressToken");
  if (token) {
    Json *copy = json_clone(json_arena(notification), notification);
    json_set(json_get(copy, "params"), "progressToken", token);
    send_locked(job->queue, copy);
  }
  pthread_mutex_unlock(&job->queue->mutex);
}

static void deliver(McpQueue *queue, Job *job) {
  if (json_kind(json_get(job->answer, "id")) != JSON_NULL)
    json_set(job->answer, "id", json_get(job->waiter, "id"));
  send_locked(queue, job->answer);
  remove_job(queue, job);
}

// An answer that nobody has collected may no longer be true once the workspace changes.
static void forget_answers_before(McpQueue *queue, const Job *job) {
  const Tool *tool = tool_of(job);
  if (!tool || !(tool->effects & EFFECT_WRITES)) return;
  while (queue->jobs != job) remove_job(queue, queue->jobs);
}

static void run_job(McpQueue *queue, Job *job) {
  job->started = true;
  job->last_change = workspace_last_change(&queue->lab->workspace);
  forget_answers_before(queue, job);
  pthread_mutex_unlock(&queue->mutex);
  const Context context = {queue->lab, job->arena, &job->watch, AGENT_EFFECTS};
  Json *answer = mcp_answer(&context, job->request, (McpListener){forward_progress, job});
  pthread_mutex_lock(&queue->mutex);
  queue->finished++;
  job->answer = answer;
  if (!answer || watch_cancelled(&job->watch)) {
    remove_job(queue, job);
  } else if (job->waiter) {
    deliver(queue, job);
  }
}

static void *run_jobs(void *context) {
  McpQueue *queue = context;
  pthread_mutex_lock(&queue->mutex);
  while (!queue->closing) {
    Job *job = queue->jobs;
    while (job && job->started) job = job->next;
    if (job) run_job(queue, job);
    if (!job) pthread_cond_wait(&queue->changed, &queue->mutex);
  }
  pthread_mutex_unlock(&queue->mutex);
  return NULL;
}

McpQueue *mcp_queue_open(Arena *arena, Lab *lab, int output, double patience_s, Error *error) {
  McpQueue *queue = NEW(arena, McpQueue);
  *queue = (McpQueue){lab, output, patience_s, .mutex = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER};
  errno = pthread_create(&queue->thread, NULL, run_jobs, queue);
  if (!errno) return queue;
  error_from_errno(error, "start", "a thread");
  return NULL;
}

void mcp_queue_close(McpQueue *queue) {
  if (!queue) return;
  pthread_mutex_lock(&queue->mutex);
  queue->closing = true;
  for (Job *job = queue->jobs; job; job = job->next) atomic_store(&job->watch.cancelled, true);
  pthread_cond_signal(&queue->changed);
  pthread_mutex_unlock(&queue->mutex);
  pthread_join(queue->thread, NULL);
  while (queue->jobs) remove_job(queue, queue->jobs);
}

static bool continues(const Job *job, const Json *request) {
  return !job->waiter && !watch_cancelled(&job->watch) && is_tool_call(request) &&
         json_equal(param_of(job->request, "name"), param_of(request, "name")) &&
         json_equal(param_of(job->request, "arguments"), param_of(request, "arguments")) &&
         json_equal(mcp_stated_version(job->request), mcp_stated_version(request));
}

// A verdict on files that have been edited since would mislead. A tool that is given its source
// changes files itself, and judges what it was given.
static bool is_outdated(const Job *job) {
  const Tool *tool = tool_of(job);
  return job->started && tool && tool->effects & EFFECT_COMPILES && !tool_arg(tool, "source") &&
         job->last_change != workspace_last_change(&job->queue->lab->workspace);
}

static void cancel_job(McpQueue *queue, Job *job) {
  job->waiter = NULL;
  atomic_store(&job->watch.cancelled, true);
  if (!job->started || job->answer) remove_job(queue, job);
}

// The link that leads to the job which this request asks for again, or else the queue's end.
static Job **find_place(McpQueue *queue, const Json *request) {
  Job **link = &queue->jobs;
  while (*link && !continues(*link, request)) link = &(*link)->next;
  if (!*link || !is_outdated(*link)) return link;
  cancel_job(queue, *link);
  return find_place(queue, request);
}

static Job *new_job(McpQueue *queue, const Json *request) {
  Arena *arena = arena_open();
  Job *job = NEW(arena, Job);
  *job = (Job){queue, arena, arena_open(), .request = json_clone(arena, request)};
  job->watch.deadline = clock_seconds() + SEARCH_SHARE * queue->patience_s;
  return job;
}

void mcp_queue_submit(McpQueue *queue, const Json *message) {
  pthread_mutex_lock(&queue->mutex);
  Job **link = find_place(queue, message);
  if (!*link) *link = new_job(queue, message);
  Job *job = *link;
  job->waiter = json_clone(job->waiter_arena, message);
  job->due = clock_seconds() + queue->patience_s;
  if (job->answer) deliver(queue, job);
  pthread_cond_signal(&queue->changed);
  pthread_mutex_unlock(&queue->mutex);
}

void mcp_queue_cancel(McpQueue *queue, const Json *id) {
  pthread_mutex_lock(&queue->mutex);
  for (Job *job = queue->jobs; id && job; job = job->next) {
    const Json *own = json_get(job->waiter, "id");
    if (!own || !json_equal(own, id)) continue;
    cancel_job(queue, job);
    break;
  }
  pthread_mutex_unlock(&queue->mutex);
}

static void tell_to_ask_again(McpQueue *queue, Job *job) {
  Arena *arena = job->waiter_arena;
  Json *result = json_object(arena);
  json_set_bool(result, "complete", false);
  json_set_string(result, "state", job->started ? "running" : "queued");
  json_set_string(result, "next", "the work goes on; make the same call again for its result");
  send_locked(queue, mcp_tool_answer(arena, job->waiter, reply_make(arena, result, NULL)));
  job->waiter = NULL;
}

bool mcp_queue_tick(McpQueue *queue) {
  struct pollfd output = {.fd = queue->output};
  pthread_mutex_lock(&queue->mutex);
  for (Job *job = queue->jobs; job; job = job->next) {
    if (is_tool_call(job->waiter) && clock_seconds() > job->due) tell_to_ask_again(queue, job);
  }
  queue->client_gone |= poll(&output, 1, 0) > 0;
  const bool present = !queue->client_gone;
  pthread_mutex_unlock(&queue->mutex);
  return present;
}

void mcp_queue_drain(McpQueue *queue, const Watch *watch) {
  size_t finished = 0;
  double deadline = clock_seconds() + DRAIN_SECONDS;
  while (clock_seconds() < deadline && !watch_cancelled(watch) && mcp_queue_tick(queue)) {
    pthread_mutex_lock(&queue->mutex);
    bool awaited = false;
    for (const Job *job = queue->jobs; job; job = job->next) awaited |= job->waiter != NULL;
    if (queue->finished != finished) deadline = clock_seconds() + DRAIN_SECONDS;
    finished = queue->finished;
    pthread_mutex_unlock(&queue->mutex);
    if (!awaited) return;
    clock_sleep(DRAIN_POLL_SECONDS);
  }
}
