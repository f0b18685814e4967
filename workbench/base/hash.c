#include "base/hash.h"

#include <nettle/base16.h>
#include <string.h>

Hash hash_open(void) {
  Hash hash;
  sha256_init(&hash.state);
  return hash;
}

void hash_add(Hash *hash, const void *data, size_t size) {
  const uint64_t length = size;
  sha256_update(&hash->state, sizeof length, (const uint8_t *)&length);
  if (size) sha256_update(&hash->state, size, data);
}

void hash_add_text(Hash *hash, const char *text) {
  hash_add(hash, text, text ? strlen(text) : 0);
}

Digest hash_finish(Hash *hash) {
  uint8_t bytes[SHA256_DIGEST_SIZE];
  sha256_digest(&hash->state, sizeof bytes, bytes);
  Digest digest = {{0}};
  base16_encode_update(digest.hex, sizeof bytes, bytes);
  return digest;
}

Digest hash_of(const void *data, size_t size) {
  Hash hash = hash_open();
  if (size) sha256_update(&hash.state, size, data);
  return hash_finish(&hash);
}
