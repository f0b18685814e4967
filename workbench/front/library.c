// libkwb: the functions of include/kwb.h.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/schema.h"
#include "include/kwb.h"
#include "runtime/function.h"
#include "runtime/network.h"
#include "runtime/preparer.h"
#include "runtime/rank.h"
#include "tools/tool.h"

enum { MAX_ORDINAL = 999 };

struct kwb_lab {
  Lab *lab;
  pthread_mutex_t mutex;
  Watch watch;
  Hosts *hosts;
};

struct kwb_function {
  kwb_lab *lab;
  LoadedFunction *function;
};

struct kwb_kernel {
  Arena *arena;
  const Launcher *launcher;
  Preparer preparer;
  const char *info;
};

static void report(const Error *error, kwb_error *to) {
  if (!to) return;
  snprintf(to->code, sizeof to->code, "%s", error_code_name(error->code));
  snprintf(to->message, sizeof to->message, "%s", error->message);
  snprintf(to->hint, sizeof to->hint, "%s", error->hint);
}

const char *kwb_version(void) {
  return KWB_VERSION;
}

kwb_lab *kwb_open(const char *workspace, kwb_error *error) {
  USE_C_LOCALE;
  Error cause = {0};
  Lab *inner = lab_open(workspace, &cause);
  if (!inner) {
    report(&cause, error);
    return NULL;
  }
  kwb_lab *lab = NEW(inner->arena, kwb_lab);
  lab->lab = inner;
  lab->hosts = hosts_open();
  pthread_mutex_init(&lab->mutex, NULL);
  return lab;
}

void kwb_close(kwb_lab *lab) {
  USE_C_LOCALE;
  if (!lab) return;
  hosts_close(lab->hosts);
  pthread_mutex_destroy(&lab->mutex);
  lab_close(lab->lab);
}

const char *kwb_workspace(const kwb_lab *lab) {
  return lab->lab->workspace.root;
}

static Context begin_request(kwb_lab *lab) {
  pthread_mutex_lock(&lab->mutex);
  atomic_store(&lab->watch.cancelled, false);
  return (Context){
      .lab = lab->lab, .arena = arena_open(), .watch = &lab->watch, .permitted = EFFECT_ALL};
}

// A worker keeps gigabytes of references on the GPU, which a caller that launches needs itself.
static void end_request(kwb_lab *lab, const Context *context) {
  jit_abandon(lab->lab->jit);
  EACH (device, lab->lab->devices) {
    if (hosts_are_in_use(lab->hosts)) crew_rest((*device)->crew);
  }
  arena_close(context->arena);
  pthread_mutex_unlock(&lab->mutex);
}

static char *end_with_reply(kwb_lab *lab, const Context *context, const Json *reply) {
  char *text = strdup(json_print(context->arena, reply));
  if (!text) abort();
  end_request(lab, context);
  return text;
}

static const Json *parse(Arena *arena, const char *text, Error *error) {
  return json_parse(arena, text ? text : "", text ? strlen(text) : 0, NULL, error);
}

char *kwb_call(kwb_lab *lab, const char *call) {
  USE_C_LOCALE;
  const Context context = begin_request(lab);
  Error error = {0};
  const Json *json = parse(context.arena, call, &error);
  return end_with_reply(
      lab, &context, json ? tools_call(&context, json) : reply_make(context.arena, NULL, &error));
}

void kwb_cancel(kwb_lab *lab) {
  atomic_store(&lab->watch.cancelled, true);
}

void kwb_free(char *reply) {
  free(reply);
}

static const Json *read_request(const Context *context, const char *text, Signature *signature,
                                Error *error) {
  static const Key KEYS[] = {
      {"plan", IS_STRING | IS_REQUIRED}, {"params", IS_OBJECT | IS_NULL},
      {"tiling", IS_OBJECT | IS_NULL},   {"tensors", IS_OBJECT | IS_NULL},
      {"device", IS_NUMBER | IS_NULL},   {"check_on", IS_STRING | IS_NULL},
      {"chained", IS_BOOL | IS_NULL},    {0},
  };
  const Json *json = parse(context->arena, text, error);
  const bool ok =
      json && schema_check(json, KEYS, error) &&
      signature_find(context->arena, &context->lab->workspace, json_get_text(json, "plan"),
                     json_get(json, "params"), json_get(json, "tensors"), signature, error);
  return ok ? json : NULL;
}

char *kwb_describe(kwb_lab *lab, const char *request) {
  USE_C_LOCALE;
  const Context context = begin_request(lab);
  Error error = {0};
  Signature signature;
  Json *result = NULL;
  if (read_request(&context, request, &signature, &error)) {
    result = json_object(context.arena);
    signature_write(&signature, result);
  }
  return end_with_reply(lab, &context, reply_make(context.arena, result, &error));
}

static const char *describe_variant(Arena *arena, const Signature *signature,
                                    const Variant *variant, const Preparer *preparer) {
  const Request *request = &variant->build.form.request;
  Json *info = json_object(arena);
  json_set_string(info, "plan", request->plan->name);
  json_set(info, "tiling", tiling_to_json(arena, request->plan, &request->tiling));
  json_set_string(info, "chosen_by", CHOSEN_BY_NAMES[variant->chosen_by]);
  json_set_bool(info, "tuned", variant->tuned);
  json_set_string(info, "run", (variant->tuned ? variant->tuned : variant->passed)->id);
  json_set_int(info, "alignment", routine_alignment(variant->build.routine));
  preparer_describe(preparer, info);
  signature_write(signature, info);
  return json_print(arena, info);
}

// It keeps no pointer into the variant.
static kwb_kernel *make_kernel(const Json *request, const Invocation *call, const Variant *variant,
                               Error *error) {
  SCRATCH(scratch);
  Arena *arena = arena_open();
  kwb_kernel *kernel = NEW(arena, kwb_kernel);
  kernel->arena = arena;
  kernel->launcher = launcher_make(arena, call->host, variant->build.routine,
                                   json_get_bool(request, "chained"), error);
  if (!kernel->launcher ||
      !preparer_make(arena, call->host, &variant->build, &kernel->preparer, error)) {
    kwb_kernel_close(kernel);
    return NULL;
  }
  kernel->info =
      str_copy(arena, describe_variant(scratch, &call->signature, variant, &kernel->preparer));
  return kernel;
}

static int64_t ordinal_of(const Json *request) {
  const Json *device = json_get(request, "device");
  return json_kind(device) == JSON_NULL ? 0 : json_as_int(device, -1);
}

static bool find_host(kwb_lab *lab, const Json *request, Invocation *call, Error *error) {
  const int64_t ordinal = ordinal_of(request);
  if (ordinal < 0 || ordinal > MAX_ORDINAL) {
    const Json *device = json_get(request, "device");
    schema_error(error, device, "%s is no GPU's ordinal", json_print(json_arena(request), device));
    return HINT(error, "devices are numbered from 0");
  }
  call->host = hosts_find(lab->hosts, (int)ordinal, error);
  return call->host;
}

static bool open_study(const Context *context, const Json *request, Study *study, Error *error) {
  const char *own = str_format(context->arena, "cuda:%d", (int)ordinal_of(request));
  const char *check_on = json_get_text(request, "check_on");
  if (check_on && !str_starts(check_on, "cuda:")) {
    schema_error(error, json_get(request, "check_on"), "a kernel must have passed on a GPU");
    return HINT(error, "name GPUs of this kind, such as cuda:0+1");
  }
  const StudyOptions options = {.device = check_on ? check_on : own, .executes = true, .seed = -1};
  return study_open(context->lab, context->arena, context->watch, options, study, error);
}

static kwb_kernel *load_kernel(kwb_lab *lab, const Context *context, const char *text,
                               Error *error) {
  Invocation call;
  Study study;
  Chooser chooser;
  Variant variant;
  const Json *request = read_request(context, text, &call.signature, error);
  const bool ok = request && find_host(lab, request, &call, error) &&
                  open_study(context, request, &study, error) &&
                  chooser_open(&study, json_get_text(request, "plan"), true, &chooser, error) &&
                  variant_for_call(&chooser, &call.signature.params, json_get(request, "tiling"),
                                   &variant, error);
  return ok ? make_kernel(request, &call, &variant, error) : NULL;
}

kwb_kernel *kwb_kernel_open(kwb_lab *lab, const char *request, kwb_error *error) {
  USE_C_LOCALE;
  Error cause = {0};
  const Context context = begin_request(lab);
  kwb_kernel *kernel = load_kernel(lab, &context, request, &cause);
  end_request(lab, &context);
  if (!kernel) report(&cause, error);
  return kernel;
}

kwb_function *kwb_function_open(kwb_lab *lab, const char *request, kwb_error *error) {
  USE_C_LOCALE;
  static const Key KEYS[] = {
      {"plan", IS_STRING | IS_REQUIRED}, {"tiling", IS_OBJECT | IS_NULL}, {0}};
  Error cause = {0};
  const Context context = begin_request(lab);
  const Json *json = parse(context.arena, request, &cause);
  LoadedFunction *inner = json && schema_check(json, KEYS, &cause)
                              ? function_open(&lab->lab->workspace, json_get_text(json, "plan"),
                                              json_get(json, "tiling"), &cause)
                              : NULL;
  end_request(lab, &context);
  if (!inner) {
    report(&cause, error);
    return NULL;
  }
  kwb_function *function = malloc(sizeof *function);
  if (!function) abort();
  *function = (kwb_function){lab, inner};
  return function;
}

void kwb_function_close(kwb_function *function) {
  if (function) function_close(function->function);
  free(function);
}

// A call's request has all keys but the first.
static const Key WARM_UP_KEYS[] = {
    {"ranges", IS_OBJECT | IS_REQUIRED},
    {"params", IS_OBJECT | IS_NULL},
    {"tensors", IS_OBJECT | IS_NULL},
    {"device", IS_NUMBER | IS_NULL},
    {"check_on", IS_STRING | IS_NULL},
    {"chained", IS_BOOL | IS_NULL},
    {0},
};

static const Json *read_call(const kwb_function *function, Arena *arena, const char *text,
                             const Key *keys, Invocation *call, Error *error) {
  const Json *json = parse(arena, text, error);
  const bool ok = json && schema_check(json, keys, error) &&
                  function_signature(function->function, arena, json_get(json, "params"),
                                     json_get(json, "tensors"), &call->signature, error) &&
                  find_host(function->lab, json, call, error);
  return ok ? json : NULL;
}

static kwb_kernel *find_kernel(kwb_function *function, const char *text, Error *error) {
  SCRATCH(arena);
  Invocation call;
  Variant variant;
  const Json *request = read_call(function, arena, text, WARM_UP_KEYS + 1, &call, error);
  if (!request) return NULL;
  if (function_recall(function->function, arena, &call, &variant))
    return make_kernel(request, &call, &variant, error);

  const Context context = begin_request(function->lab);
  Study study;
  const bool ok = open_study(&context, request, &study, error) &&
                  function_resolve(function->function, &study, &call, &variant, error);
  kwb_kernel *kernel = ok ? make_kernel(request, &call, &variant, error) : NULL;
  end_request(function->lab, &context);
  return kernel;
}

kwb_kernel *kwb_function_kernel(kwb_function *function, const char *request, kwb_error *error) {
  USE_C_LOCALE;
  Error cause = {0};
  kwb_kernel *kernel = find_kernel(function, request, &cause);
  if (!kernel) report(&cause, error);
  return kernel;
}

static const Json *warm_up(kwb_function *function, const Context *context, const char *text,
                           Error *error) {
  Invocation call;
  Study study;
  const Json *request = read_call(function, context->arena, text, WARM_UP_KEYS, &call, error);
  if (!request || !open_study(context, request, &study, error)) return NULL;
  // A pool that was shown stays as it is while the batch changes.
  if (json_count(json_get(request, "tensors")))
    call.signature.params = signature_with_pool(&call.signature);
  const WarmUp *done =
      function_warm_up(function->function, &study, &call, json_get(request, "ranges"), error);
  Json *result = done ? json_object(context->arena) : NULL;
  if (done) warm_up_write(done, result);
  return result;
}

char *kwb_function_warm_up(kwb_function *function, const char *request) {
  USE_C_LOCALE;
  const Context context = begin_request(function->lab);
  Error error = {0};
  const Json *result = warm_up(function, &context, request, &error);
  return end_with_reply(function->lab, &context, reply_make(context.arena, result, &error));
}

void kwb_kernel_close(kwb_kernel *kernel) {
  if (kernel) arena_close(kernel->arena);
}

const char *kwb_kernel_info(const kwb_kernel *kernel) {
  return kernel->info;
}

size_t kwb_kernel_scratch_bytes(const kwb_kernel *kernel) {
  return kernel->launcher->scratch_bytes;
}

bool kwb_kernel_launch(const kwb_kernel *kernel, void *const *tensors, void *scratch, void *stream,
                       kwb_error *error) {
  return kwb_kernel_launch_prepared(kernel, tensors, NULL, scratch, stream, error);
}

size_t kwb_kernel_prepared_bytes(const kwb_kernel *kernel) {
  return kernel->launcher->prepared_bytes;
}

bool kwb_kernel_prepare(const kwb_kernel *kernel, void *const *tensors, kwb_prepared *prepared,
                        void *stream, kwb_error *error) {
  USE_C_LOCALE;
  Error cause;
  if (preparer_run(&kernel->preparer, tensors, prepared, stream, &cause)) return true;
  report(&cause, error);
  return false;
}

bool kwb_kernel_launch_prepared(const kwb_kernel *kernel, void *const *tensors,
                                const kwb_prepared *prepared, void *scratch, void *stream,
                                kwb_error *error) {
  USE_C_LOCALE;
  Error cause;
  const void *memory = prepared ? prepared->memory : NULL;
  if (preparer_check(&kernel->preparer, prepared, &cause) &&
      launcher_enqueue(kernel->launcher, tensors, scratch, memory, stream, &cause))
    return true;
  report(&cause, error);
  return false;
}

size_t kwb_kernel_zeros_bytes(const kwb_kernel *kernel) {
  return kernel->launcher->zeros_bytes;
}

size_t kwb_kernel_network_bytes(const kwb_kernel *kernel) {
  return kernel->launcher->network_bytes;
}

bool kwb_kernel_launch_rank(const kwb_kernel *kernel, const kwb_ranks *ranks, void *stream,
                            kwb_error *error) {
  Error cause;
  if (rank_enqueue(kernel->launcher, ranks, stream, &cause)) return true;
  report(&cause, error);
  return false;
}

kwb_network *kwb_network_open(const char *request, kwb_error *error) {
  SCRATCH(arena);
  Error cause = {0};
  const Json *json = parse(arena, request, &cause);
  kwb_network *network = json ? network_open(json, &cause) : NULL;
  if (!network) report(&cause, error);
  return network;
}

bool kwb_network_works(const kwb_network *network, kwb_error *error) {
  Error cause;
  if (network_works(network, &cause)) return true;
  report(&cause, error);
  return false;
}

void kwb_network_close(kwb_network *network) {
  network_close(network);
}
