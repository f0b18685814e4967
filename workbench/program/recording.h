// Recorded tensors, which stand in for an op's random inputs and its reference.
// In the safetensors file, "0.x" is the input x of sample 0, and "0.y.expected" its output y.
#pragma once

#include "base/hash.h"
#include "base/safetensors.h"
#include "program/launch.h"

enum { MAX_SAMPLES = 5, MAX_RECORDING_PATH = 1024 };

typedef struct {
  int samples;  // 0 if the op has no recording
  Digest digest;
  char path[MAX_RECORDING_PATH];
} Recording;

// Finds a tensor's input, or what is `expected` of it, and holds that to the tensor's shape.
// Expected values may have any dtype.
bool recording_find(const Safetensors *file, int sample, const Buffer *buffer, bool expected,
                    StoredTensor *stored, Error *error);
