#include "front/parcel/files.h"

#include <nettle/base64.h>
#include <string.h>

#include "base/schema.h"

enum { PART_BYTES = 6 << 20, MAX_FILE_BYTES = 1 << 30 };

static const char *const CONTENT_FOLDERS[] = {"plans", "kernels", "devlogs", "knowledge", NULL};

Strings files_list_content(Arena *arena, const char *layer) {
  Strings paths = {0};
  for (const char *const *folder = CONTENT_FOLDERS; *folder; folder++)
    layer_files(arena, layer, *folder, &paths);
  return paths;
}

bool file_load(Arena *arena, const char *layer, const char *path, File *file, Error *error) {
  file->path = path;
  return file_read(arena, path_join(arena, layer, path), MAX_FILE_BYTES, &file->content, error);
}

Bytes files_find(Files files, const char *path) {
  EACH (file, files) {
    if (str_equal(file->path, path)) return file->content;
  }
  return (Bytes){0};
}

void file_write_lines(Text *lines, File file) {
  size_t done = 0;
  do {
    SCRATCH(arena);
    const size_t size = MIN_OF(file.content.size - done, (size_t)PART_BYTES);
    char *encoded = arena_alloc(arena, BASE64_ENCODE_RAW_LENGTH(size) + 1, 1);
    base64_encode_raw(encoded, size, (const uint8_t *)file.content.data + done);
    Json *part = json_object(arena);
    json_set_string(part, "path", file.path);
    json_set_string(part, "base64", encoded);
    if (done) json_set_bool(part, "more", true);
    text_printf(lines, "{\"file\":%s}\n", json_print(arena, part));
    done += size;
  } while (done < file.content.size);
}

static bool is_content_path(Arena *arena, const char *path) {
  const char *top = arena_copy(arena, path, strcspn(path, "/"));
  return str_equal(path_normalize(arena, path), path) && strchr(path, '/') && !strstr(path, "/.") &&
         strings_contain(strings_of(CONTENT_FOLDERS), top);
}

bool files_take_line(Arena *arena, Files *files, const Json *part, Error *error) {
  static const Key KEYS[] = {{"path", IS_STRING | IS_REQUIRED},
                             {"base64", IS_STRING | IS_REQUIRED},
                             {"more", IS_BOOL},
                             {0}};
  if (!schema_check(part, KEYS, error)) return false;
  const char *path = str_copy(arena, json_get_text(part, "path"));
  if (!is_content_path(arena, path)) {
    error_set(error, ERROR_DENIED, "the file %s may not travel in a parcel", path);
    return HINT(error, "only files under plans/, kernels/, devlogs/ and knowledge/ do");
  }
  File *last = files->count ? &files->items[files->count - 1] : NULL;
  const bool continues = json_get_bool(part, "more") && last && str_equal(last->path, path);
  const Bytes before = continues ? last->content : (Bytes){"", 0};
  const char *encoded = json_get_text(part, "base64");
  size_t size = BASE64_DECODE_LENGTH(strlen(encoded));
  char *data = arena_alloc(arena, before.size + size + 1, 1);
  memcpy(data, before.data, before.size);
  struct base64_decode_ctx decoder;
  base64_decode_init(&decoder);
  if (!base64_decode_update(&decoder, &size, (uint8_t *)data + before.size, strlen(encoded),
                            encoded) ||
      !base64_decode_final(&decoder)) {
    error_set(error, ERROR_BAD_INPUT, "the file %s is not in base64", path);
    return HINT(error, "send it again");
  }
  if (!continues) last = LIST_ADD(arena, *files);
  *last = (File){path, {data, before.size + size}};
  return true;
}

Digest corpus_digest(const Workspace *workspace) {
  SCRATCH(arena);
  Strings paths = {0};
  layer_files(arena, workspace->corpus, "plans", &paths);
  layer_files(arena, workspace->corpus, "kernels", &paths);
  Hash hash = hash_open();
  EACH (path, paths) {
    File file;
    Error unreadable;
    if (file_exists(path_join(arena, workspace->root, *path)) ||
        !file_load(arena, workspace->corpus, *path, &file, &unreadable))
      continue;
    hash_add_text(&hash, *path);
    hash_add(&hash, file.content.data, file.content.size);
  }
  return hash_finish(&hash);
}
