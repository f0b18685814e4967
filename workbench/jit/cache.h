// The cache of compiled images. An entry is a compiler's whole reply.
#pragma once

#include "base/hash.h"
#include "base/packet.h"

// Notes a header's size, time and hash in the list that a reply carries.
void cache_note_header(Json *headers, const char *folder, const char *name);

// False if there is no entry, or a header has changed since. A damaged entry is set aside under
// another name, and `damage` then says so.
bool cache_load(Arena *arena, const char *cache, Digest key, const char *header_folder,
                Packet *reply, const char **damage);

bool cache_save(const char *cache, Digest key, const Packet *reply, Error *error);
