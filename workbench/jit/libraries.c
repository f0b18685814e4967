#include "jit/libraries.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/schema.h"
#include "jit/compiler.h"
#include "workspace/workspace.h"

enum { LIST_FORMAT = 1, MAX_FILES = 50000, MAX_MEGABYTES = 1024 };

// A search asks for each of its tilings, so the disk is looked at no more often than this.
static const double RECHECK_S = 1;

static const Key LIST_KEYS[] = {
    {"format", IS_NUMBER | IS_STRING | IS_REQUIRED},
    {"libraries", IS_OBJECT | IS_REQUIRED},
    {0},
};

typedef struct {
  const char *name;
  Strings roots;
  Digest stamp;  // of the files' places, sizes and times, which saves reading them again
  Digest digest;
  double checked_s;
} Library;

struct Libraries {
  Arena *arena;
  const char *list;
  const char *cutlass_package;
  LIST(Library) known;
};

Libraries *libraries_make(Arena *arena, const char *list) {
  Libraries *libraries = NEW(arena, Libraries);
  *libraries = (Libraries){.arena = arena, .list = list};
  return libraries;
}

// A relative path starts from the workspace.
static bool add_root(const Libraries *libraries, Arena *arena, const Json *json, Strings *roots,
                     Error *error) {
  if (!schema_expect(json, IS_STRING, error)) return false;
  const char *path = json_text(json);
  if (str_starts(path, "~/") && getenv("HOME")) path = path_join(arena, getenv("HOME"), path + 2);
  if (path[0] != '/')
    path = path_join(arena, path_folder(arena, path_folder(arena, libraries->list)), path);
  const char *real = path_real(arena, path);
  if (!real || !folder_exists(real) || strchr(real, '\n')) {
    schema_error(error, json, "%s is not a folder", path);
    return HINT(error, "name the folder that you would give to nvcc's -I");
  }
  LIST_PUSH(arena, *roots, real);
  return true;
}

static bool read_listed(const Libraries *libraries, Arena *arena, const char *name, Strings *roots,
                        Error *error) {
  if (!libraries->list || !file_exists(libraries->list)) return true;
  const Json *list = json_load(arena, libraries->list, error);
  if (!list || !schema_format(list, LIST_FORMAT, error) || !schema_check(list, LIST_KEYS, error))
    return false;
  const Json *entry = json_get(json_get(list, "libraries"), name);
  if (entry && json_kind(entry) != JSON_ARRAY)
    return add_root(libraries, arena, entry, roots, error);
  JSON_EACH (item, entry) {
    if (!add_root(libraries, arena, item, roots, error)) return false;
  }
  return true;
}

static void add_cutlass_package(Libraries *libraries, Arena *arena, Strings *roots) {
  static const char *const FOLDERS[] = {"source/include", "source/tools/util/include"};
  if (!libraries->cutlass_package)
    libraries->cutlass_package = python_locate_package(libraries->arena, "cutlass_library");
  for (size_t i = 0; libraries->cutlass_package && i < COUNT_OF(FOLDERS); i++) {
    const char *real = path_real(arena, path_join(arena, libraries->cutlass_package, FOLDERS[i]));
    if (real) LIST_PUSH(arena, *roots, real);
  }
}

static bool find_roots(Libraries *libraries, Arena *arena, const char *name, Strings *roots,
                       Error *error) {
  if (!read_listed(libraries, arena, name, roots, error)) return false;
  const bool is_cutlass = str_equal(name, "cutlass");
  if (!roots->count && is_cutlass) add_cutlass_package(libraries, arena, roots);
  if (roots->count) return true;
  error_set(error, ERROR_MISSING, "the library `%s` is not on this machine", name);
  return HINT(error,
              "%sname its folders in the workspace's .kwb/libraries.json, as {\"format\": 1, "
              "\"libraries\": {\"%s\": [\"/path/to/include\"]}}",
              is_cutlass ? "`pip install --no-deps nvidia-cutlass`, or " : "", name);
}

typedef struct {
  const char *name;  // below its root
  const char *path;
} Header;

typedef LIST(Header) Headers;

static bool list_headers(Arena *arena, const char *name, Strings roots, Headers *headers,
                         Digest *stamp, Error *error) {
  Hash hash = hash_open();
  int64_t bytes = 0;
  EACH (root, roots) {
    Strings files = {0};
    layer_files(arena, *root, ".", &files);
    EACH (file, files) {
      const char *path = path_join(arena, *root, *file);
      struct stat status;
      if (stat(path, &status) != 0) continue;
      hash_add_text(&hash, path);
      hash_add(&hash, &status.st_size, sizeof status.st_size);
      hash_add(&hash, &status.st_ctim, sizeof status.st_ctim);
      bytes += status.st_size;
      LIST_PUSH(arena, *headers, (Header){*file, path});
    }
  }
  *stamp = hash_finish(&hash);
  if (headers->count <= MAX_FILES && bytes >> 20 < MAX_MEGABYTES) return true;
  error_set(error, ERROR_BAD_INPUT, "the library `%s` has over %d files or %d MiB", name, MAX_FILES,
            MAX_MEGABYTES);
  return HINT(error, "name only the folders that hold its headers");
}

static bool hash_headers(Headers headers, Digest *digest, Error *error) {
  Hash hash = hash_open();
  EACH (header, headers) {
    SCRATCH(arena);
    Bytes text;
    if (!file_read(arena, header->path, (size_t)MAX_MEGABYTES << 20, &text, error)) return false;
    hash_add_text(&hash, header->name);
    hash_add(&hash, text.data, text.size);
  }
  *digest = hash_finish(&hash);
  return true;
}

static bool refresh(Libraries *libraries, Library *library, Error *error) {
  if (library->roots.count && clock_seconds() < library->checked_s + RECHECK_S) return true;
  SCRATCH(arena);
  Strings roots = {0};
  Headers headers = {0};
  Digest stamp;
  if (!find_roots(libraries, arena, library->name, &roots, error) ||
      !list_headers(arena, library->name, roots, &headers, &stamp, error))
    return false;
  if (!str_equal(stamp.hex, library->stamp.hex)) {
    if (!hash_headers(headers, &library->digest, error)) return false;
    library->stamp = stamp;
    library->roots = (Strings){0};
    EACH (root, roots)
      LIST_PUSH(libraries->arena, library->roots, str_copy(libraries->arena, *root));
  }
  library->checked_s = clock_seconds();
  return true;
}

static Library *entry_of(Libraries *libraries, const char *name) {
  EACH (library, libraries->known) {
    if (str_equal(library->name, name)) return library;
  }
  Library *library = LIST_ADD(libraries->arena, libraries->known);
  library->name = str_copy(libraries->arena, name);
  return library;
}

bool libraries_find(Libraries *libraries, Arena *arena, Strings names, Strings *roots, Hash *hash,
                    Error *error) {
  EACH (name, names) {
    Library *library = entry_of(libraries, *name);
    if (!refresh(libraries, library, error)) return false;
    EACH (root, library->roots) LIST_PUSH(arena, *roots, *root);
    hash_add_text(hash, library->digest.hex);
  }
  return true;
}
