// The walk is a nest of loops, one per field. Each cell is computed, and each rule checked, in the
// outermost loop that decides it, so a broken rule prunes all the tilings below it.
#include "plan/space.h"

#include <math.h>

typedef struct {
  const Field *field;  // NULL for the level outside all loops
  LIST(CellId) cells;
  LIST(Rule) rules;
} Level;

typedef struct {
  Arena *arena;
  const Sheet *sheet;
  Value *values;
  Level levels[MAX_FIELDS + 1];
  int level_count;
  int level_of_field[MAX_FIELDS];
  TilingVisitor visit;
  void *context;
  int64_t valid;
} Walk;

static bool is_searched(const Request *request, size_t field) {
  return request->plan->fields.items[field].values.count && !(request->tiling.given >> field & 1);
}

double space_total(const Request *request) {
  double total = 1;
  for (size_t i = 0; i < request->plan->fields.count; i++) {
    if (is_searched(request, i)) total *= (double)request->plan->fields.items[i].values.count;
  }
  return total;
}

static Level *level_for(Walk *walk, uint64_t depends) {
  int level = 0;
  for (int field = 0; field < MAX_FIELDS; field++) {
    if (depends >> field & 1) level = MAX_OF(level, walk->level_of_field[field]);
  }
  return &walk->levels[level];
}

static void schedule(Walk *walk, const Request *request) {
  const Plan *plan = request->plan;
  const Cell *cells = walk->sheet->items;
  bool *needed = NEW_ARRAY(walk->arena, bool, walk->sheet->count);
  walk->level_count = 1;
  for (size_t i = 0; i < plan->fields.count; i++) {
    needed[plan->fields.items[i].cell] = true;
    if (!is_searched(request, i)) continue;
    walk->level_of_field[i] = walk->level_count;
    walk->levels[walk->level_count++].field = &plan->fields.items[i];
  }
  EACH (rule, plan->blueprint.rules) {
    needed[rule->when] = needed[rule->that] = true;
    Level *level = level_for(walk, cells[rule->when].depends | cells[rule->that].depends);
    LIST_PUSH(walk->arena, level->rules, *rule);
  }
  EACH (term, plan->model) needed[term->cell] |= walk->visit != NULL;
  sheet_mark_inputs(walk->sheet, needed);

  for (size_t i = 0; i < plan->fields.count; i++) {
    if (is_searched(request, i) || request->tiling.given >> i & 1)
      needed[plan->fields.items[i].cell] = false;
  }
  for (CellId cell = 0; cell < (CellId)walk->sheet->count; cell++) {
    Level *level = level_for(walk, cells[cell].depends);
    if (needed[cell] && cells[cell].formula && level->field)
      LIST_PUSH(walk->arena, level->cells, cell);
  }
}

static void descend(Walk *walk, int depth) {
  const Level *level = &walk->levels[depth];
  EACH (cell, level->cells) {
    walk->values[*cell] = sheet_evaluate(walk->sheet, *cell, walk->values, walk->arena);
  }
  EACH (rule, level->rules) {
    if (rule_state(rule, walk->values) != RULE_HOLDS) return;
  }
  if (depth + 1 == walk->level_count) {
    walk->valid++;
    if (walk->visit) walk->visit(walk->context, walk->values);
    return;
  }
  const Field *next = walk->levels[depth + 1].field;
  EACH (value, next->values) {
    walk->values[next->cell] = *value;
    descend(walk, depth + 1);
  }
}

bool space_walk(const Request *request, TilingVisitor visit, void *context, int64_t *valid,
                Error *error) {
  if (space_total(request) > MAX_SPACE) {
    error_set(error, ERROR_BAD_INPUT, "`%s` has %.3g tilings, and at most %d can be searched",
              request->plan->name, space_total(request), MAX_SPACE);
    return HINT(error, "list fewer `values`, or hold some fields with --tiling");
  }
  Walk walk = {.arena = arena_open(),
               .sheet = &request->plan->blueprint.sheet,
               .visit = visit,
               .context = context};
  walk.values = request_evaluate(walk.arena, request);
  schedule(&walk, request);
  descend(&walk, 0);
  arena_close(walk.arena);
  *valid = walk.valid;
  return true;
}

double space_distance(const Plan *plan, const Value *values, const Tiling *other) {
  double distance = 0;
  for (size_t i = 0; i < plan->fields.count; i++) {
    const Value a = values[plan->fields.items[i].cell];
    const Value b = other->values[i];
    if (value_equal(a, b)) continue;
    const bool sizes = a.kind == VALUE_INT && b.kind == VALUE_INT && a.integer > 0 && b.integer > 0;
    distance += 1 + (sizes ? fabs(log2(value_number(a) / value_number(b))) / 16 : 0.1);
  }
  return distance;
}

typedef struct {
  const Request *request;
  double distance;
  Tiling *nearest;
} Search;

static void keep_if_nearer(void *context, const Value *values) {
  Search *search = context;
  const double distance = space_distance(search->request->plan, values, &search->request->tiling);
  if (distance >= search->distance) return;
  search->distance = distance;
  *search->nearest = tiling_of(search->request->plan, values);
}

bool space_nearest(const Request *request, Tiling *nearest) {
  Request open = *request;
  open.tiling.given = 0;
  Search search = {request, INFINITY, nearest};
  int64_t valid = 0;
  Error too_large;
  return space_walk(&open, keep_if_nearer, &search, &valid, &too_large) && valid > 0;
}
