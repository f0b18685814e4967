// A plan's definition: its file, merged with those of the plans that it extends.
#pragma once

#include "program/language.h"
#include "workspace/names.h"

enum { PLAN_FORMAT = 1 };

typedef struct {
  Entry entry;
  const char *text;
  const Json *json;
} DefinitionFile;

typedef LIST(DefinitionFile) DefinitionFiles;

typedef struct {
  DefinitionFile own;
  DefinitionFiles bases;  // the plan that it extends, then the one that this extends, and so on
  const Json *json;       // all of them merged; each term keeps the place where it was written
} PlanDefinition;

bool definition_read(Arena *arena, const Workspace *workspace, const char *plan,
                     PlanDefinition *definition, Error *error);

// The path of the main source that a merged definition names. NULL if it lies outside kernels/.
const char *definition_source(Arena *arena, const Json *json);

// Whether some plan's file names this plan in `extends`.
bool plan_is_extended(const Workspace *workspace, const char *plan);
