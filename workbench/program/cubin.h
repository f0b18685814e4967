// Reading a cubin, which is an ELF file.
#pragma once

#include "base/hash.h"
#include "base/packet.h"

// Adds what the driver would load: machine code, constants and variables, without what only says
// where the code came from. False if the bytes are no cubin.
bool cubin_hash_loaded(Hash *hash, Bytes cubin);
