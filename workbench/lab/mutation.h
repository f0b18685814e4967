// Mutations: small changes to a kernel's source, each the kind of slip that an author makes.
#pragma once

#include "base/text.h"

typedef struct {
  const char *file;
  int line;
  size_t offset, length;  // of the text that goes
  const char *replacement;
  const char *change;  // for people
  bool drops_call;
} Mutation;

typedef LIST(Mutation) Mutations;

// Adds those of a file in C++ or, with `is_python`, in Python. Comments, strings and the
// preprocessor's lines are left alone. Some will not compile.
void mutations_find(Arena *arena, const char *file, const char *text, bool is_python,
                    Mutations *found);

const char *mutation_apply(Arena *arena, const Mutation *mutation, const char *text);
