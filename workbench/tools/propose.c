// kwb propose: save a plan, whole or as changes to a parent, and evaluate it.

#include "base/file.h"
#include "render/views.h"
#include "store/plans.h"
#include "tools/common.h"
#include "tune/choose.h"
#include "versions/saving.h"
#include "workspace/names.h"

typedef struct {
  Revision revision;
  const char *name;    // that it is saved under
  const char *parent;  // or NULL
  Strings replaced;    // the paths of the failed version whose place it takes
  Drafts files;
  Request request;
} Proposal;

static bool is_taken(const Context *context, const char *name, const char *op) {
  if (op && name_gives_way(&context->lab->workspace, name, op)) return false;
  Entry entry;
  Error error = {0};
  return names_find(context->arena, &context->lab->workspace, name, &entry, &error) ||
         error.code != ERROR_NOT_FOUND;
}

static bool open_revision(const Context *context, const Json *args, Revision *revision,
                          Error *error) {
  const Workspace *workspace = &context->lab->workspace;
  const char *name = json_get_text(json_get(args, "definition"), "name");
  const char *op = json_get_text(json_get(args, "definition"), "op");
  const char *base = json_get_text(args, "parent");
  if (!base && name && is_taken(context, name, op)) base = name;
  if (base) return revision_open(context->arena, workspace, base, revision, error);
  if (name && op) return revision_open_empty(context->arena, workspace, op, revision, error);
  error_set(error, ERROR_BAD_INPUT,
            "`propose` needs a `parent`, or a `definition` with its `name` and `op`");
  return HINT(error, "`kwb show OP` gives a starter's definition and source");
}

static bool revise(const Context *context, const Json *args, Revision *revision, Error *error) {
  const Json *definition = json_get(args, "definition");
  const char *source = json_get_text(args, "source");
  if (!open_revision(context, args, revision, error)) return false;
  if (!definition && !source && !json_count(json_get(args, "edits"))) {
    error_set(error, ERROR_BAD_INPUT, "the proposal changes nothing in `%s`", revision->base);
    return HINT(error, "give `edits`, `source` or `definition`; `evaluate` judges a plan as it is");
  }
  if (definition && !revision_define(revision, definition, error)) return false;
  if (source && !revision_set_source(revision, source, error)) return false;
  return revision_edit(revision, json_get(args, "edits"), error);
}

// A version that takes a failed one's place takes its parent too. One that cannot have the name
// that it asks for follows the version that has it.
static const char *choose_parent(const Proposal *proposal, const Json *args,
                                 const char *inherited) {
  const char *base = proposal->revision.base;
  const char *stated = json_get_text(proposal->revision.definition, "parent");
  if (str_equal(stated, proposal->name) || str_equal(stated, inherited)) stated = NULL;
  if (str_equal(base, proposal->name)) return stated ? stated : inherited;
  return stated && !json_get(args, "parent") ? stated : base;
}

static bool choose_name(const Context *context, const Json *args, Proposal *proposal,
                        Error *error) {
  const Revision *revision = &proposal->revision;
  const char *wanted = json_get_text(revision->definition, "name");
  proposal->name = wanted ? wanted : revision->base;
  if (!name_check(proposal->name, error)) return false;
  Revision holder = {0};
  if (is_taken(context, proposal->name, revision->op)) {
    if (!revision_open(context->arena, &context->lab->workspace, proposal->name, &holder, error) ||
        !versions_provisional_paths(&context->lab->workspace, context->lab->store, context->arena,
                                    proposal->name, &proposal->replaced, error)) {
      return false;
    }
    if (!str_equal(holder.op, revision->op)) {
      error_set(error, ERROR_BAD_INPUT, "`%s` is a plan of the op `%s`", holder.base, holder.op);
      return HINT(error, "choose another name");
    }
    if (str_equal(json_get_text(revision->definition, "extends"), proposal->name) ||
        (proposal->replaced.count && plan_is_extended(&context->lab->workspace, proposal->name))) {
      proposal->replaced = (Strings){0};
    }
    if (!proposal->replaced.count)
      proposal->name = versions_next_name(&context->lab->workspace, context->lab->store,
                                          context->arena, proposal->name, error);
  }
  proposal->parent = choose_parent(proposal, args, json_get_text(holder.definition, "parent"));
  return proposal->name;
}

// Nothing is written until the plan has loaded and the op has accepted the params.
static bool save(const Context *context, const Json *args, Study *study, Proposal *proposal,
                 Error *error) {
  Lab *lab = context->lab;
  AUTO_CLOSE const int lock = workspace_lock(&lab->workspace, context->watch, error);
  if (lock < 0 || !revise(context, args, &proposal->revision, error) ||
      !choose_name(context, args, proposal, error) ||
      !revision_files(&proposal->revision, proposal->name, proposal->parent, &proposal->files,
                      error) ||
      !versions_check_free(&lab->workspace, context->arena, proposal->files, proposal->replaced,
                           error)) {
    return false;
  }
  Request *request = &proposal->request;
  Specialization form;
  study->workspace = versions_preview(&lab->workspace, proposal->files);
  if (!tool_choose(study, proposal->name, args, request, error)) {
    if (error->code == ERROR_NOT_FOUND && proposal->files.count == 1)
      error_hint(error, "give the kernel's text as `source`, and name only plans that exist");
    return false;
  }
  return specialize(context->arena, request, &form, error) &&
         plans_add(lab->store, request->plan, error) &&
         versions_save(&lab->workspace, proposal->files, error);
}

// The parent may be gone, or no longer load.
static void add_parent_time(Study *study, const Proposal *proposal, Json *result) {
  Choice best;
  Error none;
  if (proposal->parent && study->can.give_times &&
      choose(study, proposal->parent, json_get(result, "params"), NULL, false, &best, &none) &&
      best.run)
    json_set_number(result, "parent_best_us", best.run->time_us);
}

static bool run(const Context *context, const Json *args, Json *result, Error *error) {
  Study study;
  Proposal proposal = {0};
  bool passed = false;
  if (!tool_open_study(context, args, true, &study, error) ||
      !save(context, args, &study, &proposal, error) ||
      !tool_judge_version(&study, &proposal.request, proposal.files, result, &passed, error))
    return false;

  json_set_string(result, "parent", proposal.parent);
  json_set(result, "files", versions_paths(context->arena, proposal.files));
  json_set_bool(result, "replaced", proposal.replaced.count > 0);
  json_set_format(result, "next",
                  passed ? "`tune` or `profile` %s, then say what changed and why with `devlog_add`"
                         : "`propose` again with `parent` %s and the `edits` that mend it",
                  proposal.name);
  add_parent_time(&study, &proposal, result);
  return true;
}

static void view(Screen *screen, const Json *result) {
  screen_fields(screen, TONE_NOTE, json_get_bool(result, "replaced") ? "Replaced" : "Saved", result,
                json_get_text(result, "parent") ? "{plan}, a child of {parent}" : "{plan}");
  view_attempt(screen, result);
  if (json_get(result, "parent_best_us"))
    screen_fields(screen, TONE_NOTE, "Parent", result, "{parent_best_us:time} at its stored best");
}

static const Arg ARGS[] = {
    {"parent", ARG_STRING, ARG_POSITIONAL, "The plan to change", NULL},
    {"definition", ARG_OBJECT, 0,
     "A whole plan (see `show formats`); or, without `op`, keys that replace the parent's", NULL},
    {"source", ARG_TEXT, 0, "The whole kernel source", NULL},
    {"edits", ARG_ARRAY, ARG_EDITS,
     "[{file, old, new}]: `old` must occur once; `file` defaults to the kernel source", NULL},
    PARAMS_ARG,
    TILING_ARG,
    DEFAULTS_ARG,
    TARGET_ARG,
    DEVICE_ARG,
    WARM_ARG,
    SEED_ARG,
    SANITIZE_ARG,
    TIMEOUT_ARG,
    TOLERANCE_ARG,
    SIZE_LIMIT_ARG,
    {0},
};

// clang-format off
static const Member RESULT[] = {
    FIELD(report, MEMBER_GROUP, 0, .shape = REPORT_SHAPE),
    FIELD(parent, MEMBER_TEXT, MEMBER_NULLABLE, "The version that it came from"),
    FIELD(parent_best_us, MEMBER_NUMBER, MEMBER_OPTIONAL | MEMBER_NULLABLE, "The parent's best stored time at these params"),
    FIELD(files, MEMBER_ARRAY, 0, "The paths that were written"),
    FIELD(replaced, MEMBER_BOOL, 0, "Whether it took the place of a proposal that never passed"),
    FIELD(next, MEMBER_TEXT, 0, "What to do next"),
    {0},
};
// clang-format on

const Tool PROPOSE_TOOL = {
    .name = "propose",
    .summary = "Save a plan and evaluate it; a version that passed is kept, and this is the next",
    .args = ARGS,
    .result = RESULT,
    .effects = EFFECT_COMPILES | EFFECT_RUNS | EFFECT_WRITES,
    .run = run,
    .view = view,
};
