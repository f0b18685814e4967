#include "exec/sim/ptx/special.h"

#include <string.h>

#include "base/list.h"

static const struct {
  const char *name;  // ends in a dot if x, y or z follows
  Special special;
} NAMES[] = {
    {"%tid.", SPECIAL_TID},
    {"%ntid.", SPECIAL_NTID},
    {"%ctaid.", SPECIAL_CTAID},
    {"%nctaid.", SPECIAL_NCTAID},
    {"%clusterid.", SPECIAL_CLUSTERID},
    {"%nclusterid.", SPECIAL_NCLUSTERID},
    {"%cluster_ctaid.", SPECIAL_CLUSTER_CTAID},
    {"%cluster_nctaid.", SPECIAL_CLUSTER_NCTAID},
    {"%cluster_ctarank", SPECIAL_CLUSTER_CTARANK},
    {"%cluster_nctarank", SPECIAL_CLUSTER_NCTARANK},
    {"%is_explicit_cluster", SPECIAL_IS_EXPLICIT_CLUSTER},
    {"%laneid", SPECIAL_LANEID},
    {"%warpid", SPECIAL_WARPID},
    {"%nwarpid", SPECIAL_NWARPID},
    {"%smid", SPECIAL_SMID},
    {"%nsmid", SPECIAL_NSMID},
    {"%gridid", SPECIAL_GRIDID},
    {"%lanemask_eq", SPECIAL_LANEMASK_EQ},
    {"%lanemask_lt", SPECIAL_LANEMASK_LT},
    {"%lanemask_le", SPECIAL_LANEMASK_LE},
    {"%lanemask_gt", SPECIAL_LANEMASK_GT},
    {"%lanemask_ge", SPECIAL_LANEMASK_GE},
    {"%dynamic_smem_size", SPECIAL_DYNAMIC_SMEM_SIZE},
    {"%total_smem_size", SPECIAL_TOTAL_SMEM_SIZE},
    {"%reserved_smem_offset_1", SPECIAL_RESERVED_SMEM},
    {"%envreg1", SPECIAL_GRID_SYNC_HIGH},
    {"%envreg2", SPECIAL_GRID_SYNC_LOW},
    {"%clock", SPECIAL_CLOCK},
    {"%clock64", SPECIAL_CLOCK},
    {"%globaltimer", SPECIAL_CLOCK},
    {"%globaltimer_lo", SPECIAL_CLOCK},
};

Special special_find(const char *name) {
  for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
    const size_t length = strlen(NAMES[i].name);
    if (strncmp(name, NAMES[i].name, length) != 0) continue;
    const char *rest = name + length;
    if (rest[-1] != '.' && !*rest) return NAMES[i].special;
    if (rest[-1] == '.' && *rest >= 'x' && *rest <= 'z' && !rest[1])
      return (Special)((int)NAMES[i].special + *rest - 'x');
  }
  return SPECIAL_COUNT;
}
