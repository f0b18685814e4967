// Giving a revision files of its own.
#include <string.h>

#include "plan/sources.h"
#include "versions/revision.h"

typedef struct {
  const Revision *revision;
  Sources sources;
  const char **copies;  // for each source, the path of its copy, or NULL if it stays shared
} Copier;

// Which source this line of a gathered text includes, or -1.
static int included_by(const Copier *copier, const char *line) {
  const char *quote = strchr(line, '"');
  if (line[strspn(line, " \t")] != '#' || !quote) return -1;
  for (size_t i = 0; i < copier->sources.count; i++) {
    const char *path = copier->sources.items[i].path;
    if (str_starts(quote + 1, path) && quote[1 + strlen(path)] == '"') return (int)i;
  }
  return -1;
}

static bool includes_a_copy(const Copier *copier, const SourceFile *file) {
  const Strings lines = str_split(copier->revision->arena, file->text, '\n');
  EACH (line, lines) {
    const int included = included_by(copier, *line);
    if (included >= 0 && copier->copies[included]) return true;
  }
  return false;
}

// The header's name without the version that it was copied for, if it is the base's own copy.
static const char *own_header_name(const Revision *revision, const char *path) {
  if (!revision->base) return NULL;
  const char *prefix = str_format(revision->arena, "kernels/%s/%s.", revision->op, revision->base);
  return str_starts(path, prefix) && strchr(path + strlen(prefix), '.') ? path + strlen(prefix)
                                                                        : NULL;
}

static bool needs_copy(const Copier *copier, const SourceFile *file) {
  EACH (draft, copier->revision->workspace.drafts) {
    if (str_equal(draft->path, file->path)) return true;
  }
  return own_header_name(copier->revision, file->path) || includes_a_copy(copier, file);
}

static const char *header_copy_path(const Copier *copier, size_t index, const char *name) {
  const Revision *revision = copier->revision;
  const char *path = copier->sources.items[index].path;
  const char *header = own_header_name(revision, path);
  if (!header) header = path_name(path);
  const char *copy = str_format(revision->arena, "kernels/%s/%s.%s", revision->op, name, header);
  for (size_t i = 0; i < copier->sources.count; i++) {
    if (str_equal(copier->copies[i], copy))
      return str_format(revision->arena, "kernels/%s/%s.%zu.%s", revision->op, name, index, header);
  }
  return copy;
}

static void choose_headers_to_copy(const Copier *copier, const char *name) {
  for (bool grew = true; grew;) {
    grew = false;
    for (size_t i = 1; i < copier->sources.count; i++) {
      if (copier->copies[i] || !needs_copy(copier, &copier->sources.items[i])) continue;
      copier->copies[i] = header_copy_path(copier, i, name);
      grew = true;
    }
  }
}

static const char *include_line(const Copier *copier, size_t from, int included,
                                const char *written) {
  Arena *arena = copier->revision->arena;
  const char *path = copier->sources.items[included].path;
  if (copier->copies[included])
    return str_format(arena, "#include \"%s\"", path_name(copier->copies[included]));
  const bool moved = !str_equal(path_folder(arena, copier->sources.items[from].path),
                                path_folder(arena, copier->copies[from]));
  if (!moved || !strchr(written, '"')) return written;
  return str_format(arena, "#include \"../%s\"", path + strlen("kernels/"));
}

// The text as it was written, with each include leading where it must from the copy's place.
static const char *copied_text(const Copier *copier, size_t index) {
  Arena *arena = copier->revision->arena;
  const Strings lines = str_split(arena, copier->sources.items[index].written, '\n');
  const Strings resolved = str_split(arena, copier->sources.items[index].text, '\n');
  for (size_t i = 0; i < lines.count && i < resolved.count; i++) {
    const int included = included_by(copier, resolved.items[i]);
    if (included >= 0) lines.items[i] = include_line(copier, index, included, lines.items[i]);
  }
  return str_join(arena, lines, "\n");
}

// The source of `prepare` is copied like a header: if it has changed, or includes one that has.
static void follow_prepare(const Copier *copier, Json *definition) {
  const char *source;
  const Json *prepare = revision_prepare(copier->revision, &source);
  for (size_t i = 0; prepare && i < copier->sources.count; i++) {
    if (!copier->copies[i] || !str_equal(copier->sources.items[i].path, source)) continue;
    json_set(definition, "prepare", json_clone(copier->revision->arena, prepare));
    json_set_string(json_get(definition, "prepare"), "source", path_name(copier->copies[i]));
  }
}

static bool copy_sources(const Revision *revision, const char *name, const char *main_file,
                         Json *definition, Drafts *files, Error *error) {
  Arena *arena = revision->arena;
  Copier copier = {.revision = revision};
  if (!revision_sources(revision, &copier.sources, error)) return false;
  copier.copies = NEW_ARRAY(arena, const char *, copier.sources.count);
  copier.copies[0] = str_format(arena, "kernels/%s/%s", revision->op, main_file);
  choose_headers_to_copy(&copier, name);
  follow_prepare(&copier, definition);
  for (size_t i = 0; i < copier.sources.count; i++) {
    if (copier.copies[i])
      LIST_PUSH(arena, *files, (Draft){copier.copies[i], copied_text(&copier, i)});
  }
  return true;
}

static Json *named_definition(const Revision *revision, const char *name, const char *parent) {
  Json *definition = json_object(revision->arena);
  const Json *summary = json_get(revision->definition, "summary");
  const Json *extends = json_get(revision->definition, "extends");
  json_set_int(definition, "format", PLAN_FORMAT);
  json_set_string(definition, "name", name);
  json_set_string(definition, "op", revision->op);
  if (extends) json_set(definition, "extends", extends);
  if (summary) json_set(definition, "summary", summary);
  if (parent) json_set_string(definition, "parent", parent);
  JSON_EACH (member, revision->definition) {
    const char *key = json_key(member);
    if (!str_equal(key, "name") && !str_equal(key, "parent")) json_set(definition, key, member);
  }
  return definition;
}

bool revision_files(const Revision *revision, const char *name, const char *parent, Drafts *files,
                    Error *error) {
  Arena *arena = revision->arena;
  Json *definition = named_definition(revision, name, parent);
  *files = (Drafts){0};
  if (!revision->inherits_source && workspace_has(&revision->workspace, revision->source)) {
    const char *main_file = str_format(arena, "%s%s", name, revision_ending(revision));
    if (!copy_sources(revision, name, main_file, definition, files, error)) return false;
    json_remove(definition, "source");
  }
  LIST_PUSH(arena, *files,
            (Draft){str_format(arena, "plans/%s/%s.json", revision->op, name),
                    str_format(arena, "%s\n", json_pretty(arena, definition))});
  return true;
}
