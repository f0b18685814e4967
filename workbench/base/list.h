// Growable arrays that live in an arena. A zeroed list is empty. Growing moves the items.
#pragma once

#include <stdlib.h>

#include "base/arena.h"

#define LIST(Type)   \
  struct {           \
    Type *items;     \
    size_t count;    \
    size_t capacity; \
  }

typedef LIST(const char *) Strings;

// Returns `items`, moved if need be, with room for one more than `count`.
void *list_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

// Appends a zeroed item and yields its address.
#define LIST_ADD(arena, list)                                                         \
  ((list).items = list_reserve((arena), (list).items, (list).count, &(list).capacity, \
                               sizeof(__typeof__(*(list).items))),                    \
   &(list).items[(list).count++])

// Appends a value, which is computed before the list grows.
#define LIST_PUSH(arena, list, ...)                    \
  do {                                                 \
    __typeof__(*(list).items) pushed_ = (__VA_ARGS__); \
    *LIST_ADD(arena, list) = pushed_;                  \
  } while (0)

// Loops with `item` pointing at each element.
#define EACH(item, list)                                                                           \
  for (__typeof__(*(list).items) *item = (list).items; item && item < (list).items + (list).count; \
       item++)

// An empty list has no items, and qsort must not be given NULL.
#define LIST_SORT(list, compare)                                                           \
  ((list).count ? qsort((void *)(list).items, (list).count, sizeof *(list).items, compare) \
                : (void)0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b)))  // for qsort
