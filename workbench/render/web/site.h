// The web pages of a workspace. `kwb serve` makes each on request, and `kwb report` writes them all
// as files, so their paths and links are relative and the same in both.
#pragma once

#include "lab/lab.h"

typedef struct Site Site;

// What pages may load and do. It is in each page, and a server sends it as a header too.
#define SITE_POLICY                                                                          \
  "default-src 'none'; style-src 'self' 'unsafe-inline'; script-src 'self'; img-src data:; " \
  "form-action 'self'; base-uri 'none'"

// A view of the lab as it is now. `served` says that a server will answer the pages' forms.
Site *site_open(Arena *arena, Lab *lab, bool served);

typedef struct {
  const char *type;  // for Content-Type
  const char *body;
  Strings links;  // the paths of the site that it refers to
} Resource;

// `path` is such as "plan/gemm_hopper.html". `query` is what a page's form was given, or NULL.
// On failure the resource is a page that shows the error.
bool site_render(Site *site, Arena *arena, const char *path, const char *query, Resource *resource,
                 Error *error);
