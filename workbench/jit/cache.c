#include "jit/cache.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"

enum { MAX_HEADER_BYTES = 64 << 20 };

static const char *entry_path(Arena *arena, const char *cache, Digest key) {
  return str_format(arena, "%s/%.2s/%s", cache, key.hex, key.hex + 2);
}

static const char *stamp_of(Arena *arena, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return NULL;
  return str_format(arena, "%lld:%lld.%ld", (long long)status.st_size,
                    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

static Digest digest_of(Arena *arena, const char *path) {
  Bytes bytes;
  Error ignored;
  if (!file_read(arena, path, MAX_HEADER_BYTES, &bytes, &ignored)) return (Digest){"unreadable"};
  return hash_of(bytes.data, bytes.size);
}

void cache_note_header(Json *headers, const char *folder, const char *name) {
  SCRATCH(scratch);
  const char *path = path_join(scratch, folder, name);
  const Digest digest = digest_of(scratch, path);
  Json *header = json_set_object(headers, name);
  json_set_string(header, "stamp", stamp_of(scratch, path));
  json_set_string(header, "sha256", digest.hex);
}

// The stamp saves reading the file; the hash lets a cache move to another machine.
static bool is_unchanged(const Json *header, const char *folder) {
  SCRATCH(scratch);
  const char *path = path_join(scratch, folder, json_key(header));
  if (str_equal(stamp_of(scratch, path), json_get_text(header, "stamp"))) return true;
  const Digest digest = digest_of(scratch, path);
  return str_equal(digest.hex, json_get_text(header, "sha256"));
}

bool cache_load(Arena *arena, const char *cache, Digest key, const char *header_folder,
                Packet *reply, const char **damage) {
  const char *path = entry_path(arena, cache, key);
  Error error;
  if (!packet_load(arena, path, reply, &error)) {
    if (error.code != ERROR_STORE) return false;
    const char *aside = str_format(arena, "%s.damaged-%.8s", path, random_id(arena));
    if (rename(path, aside) == 0) {
      *damage =
          str_format(arena, "a damaged cache entry was set aside as %s, and compiled again", aside);
    }
    return false;
  }
  JSON_EACH (header, json_get(reply->head, "headers")) {
    if (!is_unchanged(header, header_folder)) return false;
  }
  return true;
}

bool cache_save(const char *cache, Digest key, const Packet *reply, Error *error) {
  SCRATCH(arena);
  return packet_save(entry_path(arena, cache, key), reply, error);
}

bool cache_note_compiler(const char *cache, const char *language, const Compiler *compiler,
                         Error *error) {
  SCRATCH(arena);
  const Packet note = packet_open(arena);
  json_set_string(note.head, "identity", compiler->identity);
  json_set_string(note.head, "version", compiler->version);
  return packet_save(str_format(arena, "%s/compilers/%s", cache, language), &note, error);
}

bool cache_recall_compiler(Arena *arena, const char *cache, const char *language,
                           Compiler *compiler) {
  Packet note;
  Error absent;
  if (!packet_load(arena, str_format(arena, "%s/compilers/%s", cache, language), &note, &absent))
    return false;
  *compiler = (Compiler){.identity = json_get_text(note.head, "identity"),
                         .version = json_get_text(note.head, "version")};
  return compiler->identity;
}

// Entries lie in the folders with two-digit names. Links are not followed.
bool cache_prune(const char *cache, int64_t age_s, bool only_count, Pruned *pruned, Error *error) {
  SCRATCH(arena);
  const time_t newest = time(NULL) - age_s;
  const Strings folders = folder_list(arena, cache);
  bool ok = true;
  EACH (name, folders) {
    const char *folder = path_join(arena, cache, *name);
    const bool holds_entries = strlen(*name) == 2 && !path_read_link(arena, folder);
    const Strings entries = holds_entries ? folder_list(arena, folder) : (Strings){0};
    for (size_t i = 0; ok && i < entries.count; i++) {
      const char *path = path_join(arena, folder, entries.items[i]);
      struct stat status;
      if (lstat(path, &status) || !S_ISREG(status.st_mode) || status.st_mtime > newest) continue;
      ok = only_count || !unlink(path) || FAIL_ERRNO(error, "remove", path);
      pruned->files++;
      pruned->bytes += status.st_size;
    }
  }
  return ok;
}
