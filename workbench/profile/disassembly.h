// An image's machine code as text, by NVIDIA's nvdisasm.
#pragma once

#include "lab/study.h"

// `with_lines` adds the source lines of each instruction. NULL on failure.
const char *disassembly_of(const Study *study, const Image *image, bool with_lines, Error *error);
