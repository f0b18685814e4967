// A JSON head with binary attachments: what processes send each other, and what caches hold.
#pragma once

#include "base/file.h"
#include "base/json.h"

typedef struct {
  Json *head;
  LIST(Bytes) blobs;
} Packet;

Packet packet_open(Arena *arena);

// Attaches bytes, which are not copied, and returns the number by which the head refers to them.
Json *packet_attach(Packet *packet, const void *data, size_t size);

// The attachment that `number` refers to; empty, with NULL data, if there is none.
Bytes packet_blob(const Packet *packet, const Json *number);

Bytes packet_encode(Arena *arena, const Packet *packet);

// False if the bytes are no packet. Attachments are copied: each is aligned and zero-terminated.
bool packet_decode(Arena *arena, Bytes bytes, Packet *packet);

// A packet on disk carries a checksum. Loading fails with ERROR_NOT_FOUND, or ERROR_STORE if
// damaged.
bool packet_save(const char *path, const Packet *packet, Error *error);
bool packet_load(Arena *arena, const char *path, Packet *packet, Error *error);

// An Error as {"code", "message", "hint"}, and back.
Json *error_to_json(Arena *arena, const Error *error);
void error_from_json(const Json *json, Error *error);
