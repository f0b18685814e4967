// The index of a safetensors file: eight bytes of length, that much JSON, and then the tensors.
#pragma once

#include "base/dtype.h"
#include "base/json.h"

typedef struct {
  const char *path;
  const Json *index;
  size_t data_start;
  size_t size;
} Safetensors;

typedef struct {
  Dtype dtype;
  const Json *shape;
  int64_t elements;
  size_t start, bytes;  // within the file
} StoredTensor;

// Reads only the index.
bool safetensors_open(Arena *arena, const char *path, Safetensors *file, Error *error);

// Fails if there is no such tensor, or its bytes do not match its shape or lie outside the file.
bool safetensors_find(const Safetensors *file, const char *name, StoredTensor *tensor,
                      Error *error);
