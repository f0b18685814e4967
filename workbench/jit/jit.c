// A pool of threads, each of which keeps one compiler process and waits on it.
#include "jit/jit.h"

#include <poll.h>
#include <pthread.h>

#include "base/c_locale.h"
#include "base/child.h"
#include "base/clock.h"
#include "base/threads.h"
#include "jit/cache.h"
#include "jit/compiler.h"
#include "jit/libraries.h"
#include "jit/memory_cap.h"

enum { CACHE_FORMAT = 1, WATCH_INTERVAL_MS = 50 };
enum { DEFAULT_TIMEOUT_S = 60, DEFAULT_TIMEOUT_WITH_LIBRARIES_S = 300 };

static const CompilerOps *const OPS[] = {
    [COMPILED_BY_NVRTC] = &NVRTC_OPS,
    [COMPILED_BY_PTXAS] = &PTXAS_OPS,
    [COMPILED_BY_PYTHON] = &PYTHON_OPS,
};

typedef enum { JOB_QUEUED, JOB_RUNNING, JOB_DONE } JobState;

typedef struct Job {
  struct Job *next;
  Arena *arena;  // holds the job itself
  Digest key;
  const Compiler *compiler;
  double timeout_s;
  double cap_gib;
  JobState state;
  Watch watch;  // cancelled once abandoned; its thread then frees it
  Packet request;
  Packet reply;
  bool cached;
  bool timed_out;
  const char *damage;
  Error error;
} Job;

struct Jit {
  Arena *arena;
  const char *cache;
  Libraries *libraries;
  double timeout_s;
  Compiler compilers[LANGUAGE_COUNT];
  pthread_mutex_t mutex;
  pthread_cond_t changed;
  Job *jobs;
  bool closing;
  int idle_threads;
  int thread_count;
  pthread_t threads[MOST_THREADS];
};

typedef struct {
  Child child;
  const Compiler *compiler;
} Helper;

static void reply_with_failure(Job *job, const char *message) {
  Image image = {.key = job->key, .diagnostics = json_array(job->arena)};
  json_push(image.diagnostics, diagnostic_make(job->arena, "error", NULL, 0, message));
  job->reply = packet_open(job->arena);
  json_set(job->reply.head, "image", image_pack(&image, 0, &job->reply));
}

// Waits until there is something to receive, or no reason to wait. False if the helper first takes
// too much memory.
static bool await_reply(const Helper *helper, const Job *job, double deadline) {
  struct pollfd reply = {.fd = helper->child.socket, .events = POLLIN};
  while (poll(&reply, 1, WATCH_INTERVAL_MS) <= 0 && !watch_cancelled(&job->watch) &&
         clock_seconds() < deadline) {
    if (memory_cap_exceeded(helper->child.pid, job->cap_gib)) return false;
  }
  return true;
}

static const char *explain_ending(const Job *job, bool within_cap, const char *ending) {
  Arena *arena = job->arena;
  if (job->timed_out) {
    return str_format(arena, "the compiler was stopped after %g s; unroll less, or raise --timeout",
                      job->timeout_s);
  }
  if (within_cap)
    return str_format(arena, "the compiler ended with %s; it may have run out of memory", ending);
  return memory_cap_explain(arena, job->cap_gib);
}

static void run_job(const Jit *jit, Helper *helper, Job *job) {
  job->cached = jit->cache && cache_load(job->arena, jit->cache, job->key, job->compiler->headers,
                                         &job->reply, &job->damage);
  if (!job->cached && job->compiler->absence) job->error = *job->compiler->absence;
  if (job->cached || job->compiler->absence) return;
  const bool running = helper->compiler && helper->compiler == job->compiler;
  if (!running || !channel_send(helper->child.socket, &job->request)) {
    child_stop(&helper->child);
    helper->compiler = NULL;
    if (!child_start(&helper->child, job->compiler->argv, -1, &job->error)) return;
    helper->compiler = job->compiler;
    channel_send(helper->child.socket, &job->request);  // a failure shows when receiving
  }

  const double deadline = clock_seconds() + job->timeout_s;
  const bool within_cap = await_reply(helper, job, deadline);
  const Reception reception = within_cap ? channel_receive(helper->child.socket, job->arena,
                                                           deadline, &job->watch, &job->reply)
                                         : RECEIVE_CLOSED;
  if (reception != RECEIVED) {
    const char *ending = child_examine(&helper->child, job->arena, &job->error);
    helper->compiler = NULL;
    job->timed_out = reception == RECEIVE_TIMEOUT;
    if (ending) reply_with_failure(job, explain_ending(job, within_cap, ending));
  } else if (json_get(job->reply.head, "error")) {
    error_from_json(json_get(job->reply.head, "error"), &job->error);
  } else if (jit->cache && path_is_writable(jit->cache) &&
             json_get_bool(json_get(job->reply.head, "image"), "compiled")) {
    const char *language = LANGUAGES[job->compiler - jit->compilers].name;
    if (cache_save(jit->cache, job->key, &job->reply, &job->error) && job->compiler->version)
      cache_note_compiler(jit->cache, language, job->compiler, &job->error);
  }
}

static Job *first_queued(const Jit *jit) {
  Job *job = jit->jobs;
  while (job && job->state != JOB_QUEUED) job = job->next;
  return job;
}

static void *serve_jobs(void *context) {
  USE_C_LOCALE;
  Jit *jit = context;
  Helper helper = {0};
  pthread_mutex_lock(&jit->mutex);
  while (!jit->closing) {
    Job *job = first_queued(jit);
    if (!job) {
      pthread_cond_wait(&jit->changed, &jit->mutex);
      continue;
    }
    job->state = JOB_RUNNING;
    jit->idle_threads--;
    pthread_mutex_unlock(&jit->mutex);
    run_job(jit, &helper, job);
    pthread_mutex_lock(&jit->mutex);
    jit->idle_threads++;
    job->state = JOB_DONE;
    if (watch_cancelled(&job->watch)) arena_close(job->arena);
    pthread_cond_broadcast(&jit->changed);
  }
  pthread_mutex_unlock(&jit->mutex);
  child_stop(&helper.child);
  return NULL;
}

Jit *jit_open(const char *state) {
  Arena *arena = arena_open();
  Jit *jit = NEW(arena, Jit);
  jit->arena = arena;
  jit->cache = state ? path_join(arena, state, "cache") : NULL;
  jit->libraries = libraries_make(arena, state ? path_join(arena, state, "libraries.json") : NULL);
  pthread_mutex_init(&jit->mutex, NULL);
  pthread_cond_init(&jit->changed, NULL);
  return jit;
}

void jit_set_timeout(Jit *jit, double seconds) {
  jit->timeout_s = seconds;
}

void jit_abandon(Jit *jit) {
  pthread_mutex_lock(&jit->mutex);
  while (jit->jobs) {
    Job *job = jit->jobs;
    jit->jobs = job->next;
    atomic_store(&job->watch.cancelled, true);
    if (job->state != JOB_RUNNING) arena_close(job->arena);
  }
  pthread_mutex_unlock(&jit->mutex);
}

void jit_close(Jit *jit) {
  if (!jit) return;
  jit_abandon(jit);
  pthread_mutex_lock(&jit->mutex);
  jit->closing = true;
  pthread_cond_broadcast(&jit->changed);
  pthread_mutex_unlock(&jit->mutex);
  for (int i = 0; i < jit->thread_count; i++) pthread_join(jit->threads[i], NULL);
  pthread_cond_destroy(&jit->changed);
  pthread_mutex_destroy(&jit->mutex);
  arena_close(jit->arena);
}

static const Compiler *find_compiler(Jit *jit, Language language, Error *error) {
  const LanguageTraits *traits = &LANGUAGES[language];
  Compiler *compiler = &jit->compilers[language];
  if (compiler->identity || OPS[traits->compiled_by]->find(jit->arena, traits, compiler, error))
    return compiler;
  if (!jit->cache || !cache_recall_compiler(jit->arena, jit->cache, traits->name, compiler))
    return NULL;
  error_place(error, "the cache has no image of this kernel");
  compiler->absence = arena_copy(jit->arena, error, sizeof *error);
  *error = (Error){0};
  return compiler;
}

const char *jit_version(Jit *jit, Language language, Error *error) {
  const Compiler *compiler = find_compiler(jit, language, error);
  return compiler ? compiler->version : NULL;
}

bool jit_hash_libraries(Jit *jit, Strings names, Hash *hash, Error *error) {
  SCRATCH(arena);
  Strings roots = {0};
  return libraries_find(jit->libraries, arena, names, &roots, hash, error);
}

static Job *make_job(Jit *jit, const Unit *unit, Error *error) {
  const Compiler *compiler = find_compiler(jit, unit->language, error);
  if (!compiler) return NULL;

  Arena *arena = arena_open();
  Job *job = NEW(arena, Job);
  job->arena = arena;
  job->compiler = compiler;
  job->timeout_s = unit->libraries.count ? DEFAULT_TIMEOUT_WITH_LIBRARIES_S : DEFAULT_TIMEOUT_S;
  if (jit->timeout_s > 0) job->timeout_s = jit->timeout_s;
  job->cap_gib = memory_cap_gib(unit->libraries.count);
  job->request = packet_open(arena);
  json_set_int(job->request.head, "format", CACHE_FORMAT);
  OPS[LANGUAGES[unit->language].compiled_by]->write_job(unit, &job->request);

  // The key is the hash of all that the compiler is told, so nothing can be left out of it.
  Hash hash = hash_open();
  hash_add_text(&hash, compiler->identity);
  hash_add_text(&hash, json_print(arena, job->request.head));
  EACH (blob, job->request.blobs) hash_add(&hash, blob->data, blob->size);
  Strings roots = {0};
  if (!libraries_find(jit->libraries, arena, unit->libraries, &roots, &hash, error)) {
    arena_close(arena);
    return NULL;
  }
  job->key = hash_finish(&hash);
  json_set(job->request.head, "roots", json_strings(arena, roots));
  json_set_string(job->request.head, "key", job->key.hex);
  return job;
}

static void take_out(Jit *jit, const Job *job) {
  Job **link = &jit->jobs;
  while (*link && *link != job) link = &(*link)->next;
  if (*link) *link = job->next;
}

// Returns the job that stands for this one: itself, or an equal one that was there before.
static Job *enqueue(Jit *jit, Job *job, bool urgent) {
  Job **link = &jit->jobs;
  int queued = 1;
  for (; *link && !str_equal((*link)->key.hex, job->key.hex); link = &(*link)->next) {
    queued += (*link)->state == JOB_QUEUED;
  }
  if (*link) arena_close(job->arena);
  if (!*link) *link = job;
  job = *link;
  if (urgent) {
    take_out(jit, job);
    job->next = jit->jobs;
    jit->jobs = job;
  }
  if (queued > jit->idle_threads && jit->thread_count < threads_wanted() &&
      pthread_create(&jit->threads[jit->thread_count], NULL, serve_jobs, jit) == 0) {
    jit->thread_count++;
    jit->idle_threads++;
  }
  pthread_cond_broadcast(&jit->changed);
  return job;
}

void jit_prefetch(Jit *jit, const Unit *unit) {
  Error reported_later;
  Job *job = make_job(jit, unit, &reported_later);
  if (!job) return;
  pthread_mutex_lock(&jit->mutex);
  enqueue(jit, job, false);
  pthread_mutex_unlock(&jit->mutex);
}

static const Image *take_image(Arena *arena, const Job *job, Error *error) {
  if (job->error.code != ERROR_NONE) {
    *error = job->error;
    return NULL;
  }
  Packet reply = {.head = json_clone(arena, job->reply.head)};
  EACH (blob, job->reply.blobs)
    packet_attach(&reply, arena_copy(arena, blob->data, blob->size), blob->size);
  Image *image = image_unpack(arena, json_get(reply.head, "image"), &reply);
  if (!image) {
    error_set(error, ERROR_INTERNAL, "the compiler's helper gave no image");
    return NULL;
  }
  image->cached = job->cached;
  image->timed_out = job->timed_out;
  if (job->damage)
    json_push(image->diagnostics, diagnostic_make(arena, "warning", NULL, 0, job->damage));
  return image;
}

const Image *jit_compile(Jit *jit, Arena *arena, const Unit *unit, const Watch *watch,
                         Error *error) {
  Job *job = make_job(jit, unit, error);
  if (!job) return NULL;
  pthread_mutex_lock(&jit->mutex);
  job = enqueue(jit, job, true);
  while (job->state != JOB_DONE && jit->thread_count && !watch_cancelled(watch))
    threads_wait_briefly(&jit->changed, &jit->mutex);
  const bool done = job->state == JOB_DONE;
  if (done) take_out(jit, job);
  pthread_mutex_unlock(&jit->mutex);

  if (!done) {
    if (watch_continue(watch, error))
      error_set(error, ERROR_MISSING, "cannot start a thread to compile in");
    return NULL;
  }
  const Image *image = take_image(arena, job, error);
  arena_close(job->arena);
  return image;
}
