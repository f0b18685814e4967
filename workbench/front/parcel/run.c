// Running a parcel in a scratch workspace, and answering with what it added.
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/install.h"
#include "base/schema.h"
#include "front/parcel/parcel.h"
#include "front/parcel/records.h"

typedef struct {
  const ParcelRun *run;
  Arena *arena;
  Lab *lab;
  Store *reader;  // the scratch store again, since the tool's threads may be using the lab's
  Cursor cursor;
  Files files;  // as the parcel brought them
  double reported_at;
} Visit;

static void write_lines(const Visit *visit, const Text *lines) {
  const Strings split = str_split(lines->arena, lines->data, '\n');
  EACH (line, split) {
    if (**line) visit->run->write_line(visit->run->listener, *line);
  }
}

static bool send_records(Visit *visit, Error *error) {
  Text lines = text_open(arena_open());
  const bool ok = records_write_new(visit->reader, &visit->cursor, &lines, error);
  write_lines(visit, &lines);
  arena_close(lines.arena);
  return ok;
}

static void send_progress(void *listener, const char *activity, size_t done, size_t total) {
  static const double INTERVAL_S = 0.1;
  Visit *visit = listener;
  // Records never wait for the interval: the next step may be long, and may be interrupted.
  Error met_again_at_the_end;
  send_records(visit, &met_again_at_the_end);
  if (!visit->run->with_progress || clock_seconds() < visit->reported_at + INTERVAL_S) return;
  visit->reported_at = clock_seconds();
  SCRATCH(arena);
  Json *line = json_object(arena);
  Json *progress = json_set_object(line, "progress");
  json_set_string(progress, "activity", activity);
  json_set_int(progress, "done", (int64_t)done);
  json_set_int(progress, "total", (int64_t)total);
  visit->run->write_line(visit->run->listener, json_print(arena, line));
}

static bool send_files(const Visit *visit, Error *error) {
  const char *root = visit->lab->workspace.root;
  const Strings paths = files_list_content(visit->arena, root);
  Text lines = text_open(visit->arena);
  EACH (path, paths) {
    File file;
    if (!file_load(visit->arena, root, *path, &file, error)) return false;
    if (!bytes_equal(file.content, files_find(visit->files, *path))) file_write_lines(&lines, file);
  }
  write_lines(visit, &lines);
  return true;
}

static bool unpack_lines(Visit *visit, const char *lines, Error *error) {
  while (*lines) {
    const size_t length = strcspn(lines, "\n");
    SCRATCH(arena);
    const Json *member = length ? json_first(json_parse(arena, lines, length, NULL, error)) : NULL;
    if (str_equal(json_key(member), "file")) {
      if (!files_take_line(visit->arena, &visit->files, member, error)) return false;
    } else if (length && !records_take_line(visit->lab->store, member, error)) {
      return false;
    }
    lines += length + (lines[length] == '\n');
  }
  return true;
}

static bool unpack(Visit *visit, const char *lines, Error *error) {
  Store *store = visit->lab->store;
  if (!store_begin(store, error) || !store_end(store, unpack_lines(visit, lines, error), error))
    return false;
  EACH (file, visit->files) {
    const char *path = path_join(visit->arena, visit->lab->workspace.root, file->path);
    if (!file_write_cached(path, file->content.data, file->content.size, error)) return false;
  }
  return records_write_new(visit->reader, &visit->cursor, NULL, error);
}

static Json *read_call(Arena *arena, Bytes parcel, Error *error) {
  static const Key KEYS[] = {
      {"format", IS_NUMBER | IS_REQUIRED},
      {"kwb", IS_STRING | IS_REQUIRED},
      {"corpus", IS_STRING | IS_REQUIRED},
      {"tool", IS_STRING | IS_REQUIRED},
      {"args", IS_OBJECT | IS_REQUIRED},
      {"seconds", IS_NUMBER},
      {"shards", IS_ARRAY},
      {0},
  };
  const Json *line = json_parse(arena, parcel.data, strcspn(parcel.data, "\n"), NULL, error);
  Json *call = json_get(line, "call");
  if (call && strlen(parcel.data) == parcel.size)
    return schema_format(call, PARCEL_FORMAT, error) && schema_check(call, KEYS, error) ? call
                                                                                        : NULL;
  if (line) error_set(error, ERROR_BAD_INPUT, "this is no parcel");
  return HINT_NULL(error, "`kwb --remote` sends parcels; a plain JSON call goes to /api/call");
}

// With another corpus the results would belong to plans that the caller does not have.
static bool check_corpus(const Workspace *workspace, const Json *call, Error *error) {
  const Digest own = corpus_digest(workspace);
  if (str_equal(own.hex, json_get_text(call, "corpus"))) return true;
  error_set(error, ERROR_MISSING,
            "the kwb %s that runs the call ships other plans and kernels than your kwb %s",
            KWB_VERSION, json_get_text(call, "kwb"));
  return HINT(error, "install the same release on both machines; `make dist` packs yours");
}

static Json *call_tool(const Context *context, const Json *call, Error *error) {
  const Tool *tool = tools_find(json_get_text(call, "tool"), error);
  const Json *shards = json_get(call, "shards");
  if (!tool) return NULL;
  return shards ? tool_merge(context, tool, json_get(call, "args"), shards, error)
                : tool_run(context, tool, json_get(call, "args"), error);
}

static Json *run_visit(Visit *visit, Watch *watch, Bytes parcel, Error *error) {
  Json *call = read_call(visit->arena, parcel, error);
  if (!call || !unpack(visit, parcel.data + strcspn(parcel.data, "\n"), error) ||
      !check_corpus(&visit->lab->workspace, call, error))
    return NULL;
  if (visit->run->shard) json_set_string(json_get(call, "args"), "shard", visit->run->shard);
  if (json_get(call, "seconds"))
    watch->deadline = clock_seconds() + fmax(json_get_number(call, "seconds"), 0);
  watch->on_progress = send_progress;
  watch->listener = visit;
  const Context context = {.lab = visit->lab,
                           .arena = visit->arena,
                           .watch = watch,
                           .permitted = EFFECT_ALL & ~EFFECT_FILES};
  Json *result = call_tool(&context, call, error);
  watch->on_progress = NULL;
  // A call that failed may still have stored runs, or logged the first rows of a suite.
  Error failure;
  if (send_records(visit, &failure) && send_files(visit, &failure)) return result;
  *error = failure;
  return NULL;
}

// The scratch folder means nothing to the caller, for whom it stands in for the workspace.
static void send_reply(const Visit *visit, const char *scratch, const Json *reply) {
  const char *line = str_format(visit->arena, "{\"reply\":%s}", json_print(visit->arena, reply));
  if (scratch) line = str_replace(visit->arena, line, scratch, "<workspace>");
  visit->run->write_line(visit->run->listener, line);
}

void parcel_run(Lab *host, Watch *watch, Bytes parcel, const ParcelRun *run) {
  Visit visit = {.run = run, .arena = arena_open(), .lab = host};
  Error error = {0};
  const char *scratch = scratch_make(visit.arena, &error);
  const Json *result = NULL;
  if (scratch) {
    const char *own_root = host->workspace.root;
    Store *own_store = host->store;
    host->workspace.root = scratch;
    const char *store = workspace_state(visit.arena, &host->workspace, "store.db");
    host->store = store_open(store);
    visit.reader = store_open(store);
    result = run_visit(&visit, watch, parcel, &error);
    store_close(visit.reader);
    store_close(host->store);
    host->workspace.root = own_root;
    host->store = own_store;
    folder_remove(scratch);
  }
  send_reply(&visit, scratch, reply_make(visit.arena, result, &error));
  arena_close(visit.arena);
}
