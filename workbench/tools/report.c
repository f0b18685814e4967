// kwb report: the pages of `kwb serve` as files, found by following their links from the overview.
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "render/web/site.h"
#include "tools/tool.h"
#include "workspace/output.h"

// Lists a report's files, so that the next report replaces those and no others.
static const char MANIFEST[] = ".kwb-report";

typedef struct {
  const Context *context;
  const char *folder;
  Strings earlier;
  Strings paths;  // in the order in which they were found
  void *found;    // the same paths, as a tree for tsearch
} Report;

static bool write_manifest(const Report *report, const char *text, Error *error) {
  const Context *context = report->context;
  return output_save(&context->lab->workspace, path_join(context->arena, report->folder, MANIFEST),
                     str_bytes(text), context->watch, error);
}

static bool read_manifest(Report *report, Error *error) {
  Arena *arena = report->context->arena;
  Bytes manifest;
  if (file_read(arena, path_join(arena, report->folder, MANIFEST), JSON_MAX_BYTES, &manifest,
                error)) {
    report->earlier = str_split(arena, manifest.data, '\n');
    return true;
  }
  if (!*report->folder || folder_list(arena, report->folder).count) {
    error_set(error, ERROR_BAD_INPUT, "`%s` is neither empty nor an earlier report",
              report->folder);
    return HINT(error, "name a new folder");
  }
  return write_manifest(report, "", error);
}

static int by_text(const void *a, const void *b) {
  return strcmp(a, b);
}

static void leave_to_arena(void *path) {
  (void)path;
}

static void add_path(Report *report, const char *path) {
  if (tfind(path, &report->found, by_text)) return;
  path = str_copy(report->context->arena, path);
  LIST_PUSH(report->context->arena, report->paths, path);
  tsearch(path, &report->found, by_text);
}

// A link to something that is gone gets the page that says so. Any other failure ends the report.
static bool write_page(Report *report, Site *site, const char *path, Error *error) {
  SCRATCH(arena);
  Resource resource;
  const bool ok = site_render(site, arena, path, NULL, &resource, error) ||
                  error->code == ERROR_NOT_FOUND || error->code == ERROR_BAD_INPUT;
  EACH (link, resource.links) add_path(report, *link);
  return ok && output_save_cached(&report->context->lab->workspace,
                                  path_join(arena, report->folder, path), str_bytes(resource.body),
                                  report->context->watch, error);
}

static bool finish(const Report *report, Error *error) {
  Arena *arena = report->context->arena;
  EACH (path, report->earlier) {
    const bool is_page = str_ends(*path, ".html") && str_equal(path_normalize(arena, *path), *path);
    if (is_page && !tfind(*path, &report->found, by_text))
      unlink(path_join(arena, report->folder, *path));
  }
  strings_sort(report->paths);
  return write_manifest(report, str_join(arena, report->paths, "\n"), error);
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Report report = {context, .folder = json_get_text(args, "folder")};
  if (!output_check_folder(&context->lab->workspace, report.folder, error) ||
      !read_manifest(&report, error))
    return false;
  Site *site = site_open(context->arena, context->lab, false);
  add_path(&report, "index.html");
  bool ok = true;
  for (size_t i = 0; ok && i < report.paths.count; i++) {
    watch_progress(context->watch, "Writing", i, report.paths.count);
    ok = watch_continue(context->watch, error) &&
         write_page(&report, site, report.paths.items[i], error);
  }
  json_set_string(result, "index", path_join(context->arena, report.folder, "index.html"));
  json_set_int(result, "files", (int64_t)report.paths.count);
  ok = ok && finish(&report, error);
  tdestroy(report.found, leave_to_arena);
  return ok;
}

static void view(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_GOOD, "Wrote", result, "{files} files; open {index}");
}

static const Arg ARGS[] = {
    {"folder", ARG_PATH, ARG_REQUIRED | ARG_POSITIONAL, "A new folder, or an earlier report's",
     NULL},
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(index, MEMBER_TEXT, 0, "The path of the first page"),
    FIELD(files, MEMBER_INT, 0, "How many files were written"),
    {0},
};
// clang-format on

const Tool REPORT_TOOL = {
    .name = "report",
    .summary = "Write the web pages as static files",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_FILES,
    .audience = FOR_PEOPLE,
    .run = run,
    .view = view,
};
