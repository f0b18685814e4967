// A revision: a plan on its way to becoming another version. It is changed in memory, and then
// given files of its own, so that nothing that it started from is touched.
#pragma once

#include "base/schema.h"
#include "plan/plan.h"
#include "program/program.h"

typedef struct {
  Arena *arena;
  Workspace workspace;  // its drafts are the changed sources, at the paths that they came from
  const char *op;
  const char *base;  // the plan that it started from, or NULL
  Json *definition;
  const char *definition_text;  // as its file has it, while the definition is unchanged
  const char *source;           // the main source's path; there may be no such file
  bool inherits_source;  // it is that of the plan that it extends, unchanged, and is not copied
} Revision;

typedef LIST(Draft) Drafts;

// Starts from a plan, which need not be valid.
bool revision_open(Arena *arena, const Workspace *workspace, const char *plan, Revision *revision,
                   Error *error);

// Starts from nothing.
bool revision_open_empty(Arena *arena, const Workspace *workspace, const char *op,
                         Revision *revision, Error *error);

// A definition that names its `op` is whole. The keys of any other replace those that are there,
// and null removes one.
bool revision_define(Revision *revision, const Json *definition, Error *error);

// Gives the revision a whole main source, whose includes start from its op's folder.
bool revision_set_source(Revision *revision, const char *text, Error *error);

// Changes the text of one of its sources.
void revision_set_file(Revision *revision, const char *path, const char *text);

const char *revision_ending(const Revision *revision);  // of its main source, by its language

// Applies [{file, old, new}] in order. `file` is the definition, the main source (the default) or
// a header that it includes.
bool revision_edit(Revision *revision, const Json *edits, Error *error);
extern const Key EDIT_KEYS[];

// The `prepare` that it states or inherits, and the path of its source. NULL if it has none.
const Json *revision_prepare(const Revision *revision, const char **source);

// The main source first, then all that it includes, and then the further files of its `prepare`.
bool revision_sources(const Revision *revision, Sources *sources, Error *error);

// Names the kernels of the main source after the plan `name`. Returns {old: new}.
Json *revision_rename_kernels(Revision *revision, const char *name, Error *error);

// The files of the revision as the plan `name`, the definition last. A header that was changed is
// copied, as kernels/<op>/<name>.<header>, and so is each that includes a copied one.
bool revision_files(const Revision *revision, const char *name, const char *parent, Drafts *files,
                    Error *error);
