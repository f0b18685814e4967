#include "exec/sim/isa/narrow.h"

int kind_depth(ProductKind kind) {
  if (kind == KIND_TF32) return 8;
  if (kind == KIND_F16) return 16;
  return kind < KIND_MXF4 ? 32 : 64;
}

int kind_scales(const Instruction *in) {
  if (in->kind < KIND_MXF8F6F4) return in->scale_block ? -1 : 0;
  const int depth = kind_depth(in->kind);
  const int usual = depth / 32;
  if (!in->scale_block) return in->kind == KIND_MXF4NVF4 ? -1 : usual;
  const int scales = in->scale_block > MAX_SCALES ? depth / in->scale_block : in->scale_block;
  return scales == usual || (in->kind == KIND_MXF4NVF4 && scales == MAX_SCALES) ? scales : -1;
}
