// SHA-256 over a sequence of fields.
#pragma once

#include <nettle/sha2.h>

typedef struct {
  char hex[2 * SHA256_DIGEST_SIZE + 1];
} Digest;

typedef struct {
  struct sha256_ctx state;
} Hash;

Hash hash_open(void);

// Each field goes in with its length, so ("ab", "c") and ("a", "bc") differ. NULL counts as "".
void hash_add(Hash *hash, const void *data, size_t size);
void hash_add_text(Hash *hash, const char *text);
Digest hash_finish(Hash *hash);

// The plain SHA-256 of some bytes, as sha256sum prints it.
Digest hash_of(const void *data, size_t size);
