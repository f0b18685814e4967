// The special registers. Those with three dimensions take three numbers in a row.
#pragma once

typedef enum {
  SPECIAL_TID = 0,
  SPECIAL_NTID = 3,
  SPECIAL_CTAID = 6,
  SPECIAL_NCTAID = 9,
  SPECIAL_CLUSTERID = 12,
  SPECIAL_NCLUSTERID = 15,
  SPECIAL_CLUSTER_CTAID = 18,
  SPECIAL_CLUSTER_NCTAID = 21,
  SPECIAL_CLUSTER_CTARANK = 24,
  SPECIAL_CLUSTER_NCTARANK,
  SPECIAL_IS_EXPLICIT_CLUSTER,
  SPECIAL_LANEID,
  SPECIAL_WARPID,
  SPECIAL_NWARPID,
  SPECIAL_SMID,
  SPECIAL_NSMID,
  SPECIAL_GRIDID,
  SPECIAL_LANEMASK_EQ,
  SPECIAL_LANEMASK_LT,
  SPECIAL_LANEMASK_LE,
  SPECIAL_LANEMASK_GT,
  SPECIAL_LANEMASK_GE,
  SPECIAL_DYNAMIC_SMEM_SIZE,
  SPECIAL_TOTAL_SMEM_SIZE,
  SPECIAL_RESERVED_SMEM,  // where cooperative groups keep their scratch
  SPECIAL_GRID_SYNC_HIGH,
  SPECIAL_GRID_SYNC_LOW,
  SPECIAL_CLOCK,
  // These have no name in PTX.
  SPECIAL_FRAME,  // the address of the running function's local variables
  SPECIAL_CARRY,
  SPECIAL_SINK,  // `_`, with room for 128 bits
  SPECIAL_COUNT = SPECIAL_SINK + 2
} Special;

// SPECIAL_COUNT if there is none of that name, such as "%tid.x".
Special special_find(const char *name);
