// The kinds of product that Blackwell adds, which its mma and tcgen05 share.
#pragma once

#include "exec/sim/isa/product.h"

// The depth of one product of a kind.
int kind_depth(ProductKind kind);

// The scales in a row of the instruction's product. 0 if it has none, and -1 if its kind has no
// such number.
int kind_scales(const Instruction *in);

// An e2m1 that has a byte to itself lies in bits 2 to 5, where it is the e2m3 of the same value.
static inline Type type_in_a_byte(Type type) {
  return type == TYPE_E2M1 ? TYPE_E2M3 : type;
}
