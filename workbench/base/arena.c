#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Under AddressSanitizer each allocation is a block of its own, so that overruns show.
#ifdef __SANITIZE_ADDRESS__
enum { BLOCK_BYTES = 0, ALIGNMENT = 1 };
#else
enum { BLOCK_BYTES = 32 * 1024, ALIGNMENT = alignof(max_align_t) };
#endif

typedef struct Block {
  struct Block *next;
  alignas(max_align_t) char data[];
} Block;

struct Arena {
  Block *blocks;
  char *free_start;
  size_t free_bytes;
  size_t block_bytes;  // of the block in use
};

static _Noreturn void out_of_memory(void) {
  fputs("kwb: out of memory\n", stderr);
  abort();
}

static char *add_block(Arena *arena, size_t bytes) {
  Block *block = calloc(1, sizeof(Block) + bytes);
  if (!block) out_of_memory();
  block->next = arena->blocks;
  arena->blocks = block;
  return block->data;
}

Arena *arena_open(void) {
  Arena *arena = calloc(1, sizeof(Arena));
  if (!arena) out_of_memory();
  return arena;
}

void arena_close(Arena *arena) {
  if (!arena) return;
  while (arena->blocks) {
    Block *next = arena->blocks->next;
    free(arena->blocks);
    arena->blocks = next;
  }
  free(arena);
}

// A block is zeroed, and most arenas hold little, so the first blocks are smaller.
static size_t next_block_bytes(const Arena *arena, size_t least) {
  size_t bytes = arena->block_bytes ? 2 * arena->block_bytes : BLOCK_BYTES / 8;
  while (bytes < least) bytes *= 2;
  return bytes > BLOCK_BYTES ? BLOCK_BYTES : bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size) {
  size_t bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > (size_t)1 << 48) out_of_memory();
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (bytes >= BLOCK_BYTES / 4 + (size_t)1 || BLOCK_BYTES == 0) return add_block(arena, bytes);

  if (!arena->free_start || bytes > arena->free_bytes) {
    arena->block_bytes = arena->free_bytes = next_block_bytes(arena, bytes);
    arena->free_start = add_block(arena, arena->block_bytes);
  }
  void *room = arena->free_start;
  arena->free_start += bytes;
  arena->free_bytes -= bytes;
  return room;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
  void *copy = arena_alloc(arena, size + 1, 1);
  if (size) memcpy(copy, data, size);
  return copy;
}
