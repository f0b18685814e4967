#include "versions/lineage.h"

#include <stdlib.h>
#include <string.h>

#include "store/plans.h"
#include "workspace/names.h"

static int by_name(const void *a, const void *b) {
  return strverscmp(((const Version *)a)->name, ((const Version *)b)->name);
}

// `versions` are sorted by name.
static Version *find(Versions versions, const char *name) {
  const Version key = {.name = name};
  return name && versions.count ? bsearch(&key, versions.items, versions.count, sizeof key, by_name)
                                : NULL;
}

static Version read_version(Arena *arena, const Workspace *workspace, const char *op,
                            const char *name) {
  SCRATCH(scratch);
  Error error;
  const char *path = str_format(scratch, "plans/%s/%s.json", op, name);
  const Json *json = workspace_read_json(scratch, workspace, path, &error);
  return (Version){name, str_copy(arena, json_get_text(json, "parent")),
                   str_copy(arena, json ? json_get_text(json, "summary") : error.message),
                   .has_file = true};
}

static bool gather(Arena *arena, const Workspace *workspace, Store *store, const char *op,
                   Versions *versions, Error *error) {
  const Strings names = op_plans(arena, workspace, op);
  EACH (name, names) LIST_PUSH(arena, *versions, read_version(arena, workspace, op, *name));
  StoredPlans stored;
  if (!plans_list(store, arena, op, &stored, error)) return false;
  EACH (plan, stored) {
    if (!strings_contain(names, plan->name))
      LIST_PUSH(arena, *versions, (Version){plan->name, .parent = plan->parent});
  }
  LIST_SORT(*versions, by_name);
  return true;
}

// Parents may name each other in a ring; it is then entered anywhere.
static Version *root_of(Versions versions, Version *version) {
  for (size_t steps = 0; steps < versions.count && find(versions, version->parent); steps++)
    version = find(versions, version->parent);
  return version;
}

// A version that has been placed is marked by a negative depth.
static void place(Arena *arena, Versions versions, Version *version, int depth, Versions *tree) {
  if (version->depth < 0) return;
  version->depth = depth;
  LIST_PUSH(arena, *tree, *version);
  version->depth = -1;
  EACH (child, versions) {
    if (str_equal(child->parent, version->name)) place(arena, versions, child, depth + 1, tree);
  }
}

bool lineage_of(Arena *arena, const Workspace *workspace, Store *store, const char *op,
                const char *plan, Versions *tree, Error *error) {
  Versions versions = {0};
  *tree = (Versions){0};
  if (!gather(arena, workspace, store, op, &versions, error)) return false;
  EACH (version, versions) {
    const bool wanted = !plan || str_equal(version->name, plan);
    if (wanted && version->depth >= 0) place(arena, versions, root_of(versions, version), 0, tree);
  }
  return true;
}

Versions lineage_narrow(Arena *arena, Versions tree, size_t most, Strings kept) {
  Strings names = {0};
  EACH (version, tree) LIST_PUSH(arena, names, version->name);
  Strings newest = versions_by_age(arena, names);
  newest.count = MIN_OF(newest.count, most);
  Versions narrowed = {0};
  int *depth_below = NEW_ARRAY(arena, int, tree.count + 1);  // by the depth in the whole tree
  EACH (version, tree) {
    const bool stays =
        strings_contain(newest, version->name) || strings_contain(kept, version->name);
    depth_below[version->depth + 1] = depth_below[version->depth] + stays;
    if (!stays) continue;
    LIST_PUSH(arena, narrowed, *version);
    narrowed.items[narrowed.count - 1].depth = depth_below[version->depth];
  }
  return narrowed;
}

typedef struct {
  const char *name, *design;
  int number;
  size_t age;  // how many versions of its design are newer
} Aged;

static int by_age(const void *left, const void *right) {
  const Aged *a = left;
  const Aged *b = right;
  return a->age == b->age ? strverscmp(b->name, a->name) : ORDER_OF(a->age, b->age);
}

Strings versions_by_age(Arena *arena, Strings names) {
  LIST(Aged) all = {0};
  EACH (name, names)
    LIST_PUSH(arena, all, (Aged){*name, name_design(arena, *name), name_version(*name), 0});
  EACH (one, all) {
    EACH (other, all)
      one->age += other->number > one->number && str_equal(other->design, one->design);
  }
  LIST_SORT(all, by_age);
  Strings sorted = {0};
  EACH (one, all) LIST_PUSH(arena, sorted, one->name);
  return sorted;
}
