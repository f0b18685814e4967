// Bank conflicts in shared memory, and the swizzle that has the fewest.
//
// An access is a layout with the modes (32 lanes, values, ...). Its values are indices into the
// tile. One instruction moves all of a lane's values; any further modes count further instructions.
// A tuple of layouts (P, ..., tv) is the access P(...(tv)), which need not be a layout itself.
#pragma once

#include "layout/term.h"

enum { WARP_LANES = 32, BANK_COUNT = 32, BANK_BYTES = 4 };

typedef struct {
  int64_t ways;        // the most wavefronts that a phase takes
  int64_t wavefronts;  // of all phases
  int64_t ideal;       // the number of phases
} BankCost;

// One pass through the banks: the first lane that each bank serves, or -1.
typedef struct {
  int phase;
  int pass;  // above 0, it is due to a conflict
  int8_t lanes[BANK_COUNT];
} Wavefront;

typedef LIST(Wavefront) Wavefronts;

// `first`, unless it is NULL, receives the wavefronts of the first instruction.
BankCost banks_count(Algebra *algebra, const Layout *tile, const Term *access,
                     int64_t element_bytes, Wavefronts *first);

// The swizzle with the fewest wavefronts over all accesses, among those that keep the tile within
// its cosize and each lane's values together. Ties go to fewer bits, a lower base, a smaller shift.
Swizzle banks_solve(Algebra *algebra, const Layout *tile, Terms accesses, int64_t element_bytes,
                    BankCost *cost);
