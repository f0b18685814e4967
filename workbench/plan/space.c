// The walk is a nest of loops, one per field. Each cell is computed, and each rule checked, in the
// outermost loop that decides it, so a broken rule prunes all the tilings below it.
#include "plan/space.h"

#include <math.h>

enum { MAX_REMEMBERED = 1 << 14 };

// A cell to compute. A costly one remembers its value for each choice of the fields that it reads,
// since the loops around it may change only others.
typedef struct {
  CellId cell;
  uint64_t levels;    // that it reads
  Value *remembered;  // NULL if it is computed every time; null values are not yet known
} Step;

typedef struct {
  const Field *field;  // NULL for the level outside all loops
  size_t choice;       // the position of the field's present value
  LIST(Step) steps;
  LIST(Rule) rules;
  bool litters;  // a costly cell has too many values to remember, so they are freed at once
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

static void add_step(Walk *walk, Level *level, CellId cell) {
  Step *step = LIST_ADD(walk->arena, level->steps);
  step->cell = cell;
  if (!sheet_is_costly(walk->sheet, cell)) return;
  size_t choices = 1;
  for (int field = 0; field < MAX_FIELDS; field++) {
    const int read = walk->level_of_field[field];
    if (!read || !(walk->sheet->items[cell].depends >> field & 1)) continue;
    step->levels |= UINT64_C(1) << read;
    choices *= walk->levels[read].field->values.count;
  }
  if (choices <= MAX_REMEMBERED) step->remembered = NEW_ARRAY(walk->arena, Value, choices);
  level->litters |= !step->remembered;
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
    if (needed[cell] && cells[cell].formula && level->field) add_step(walk, level, cell);
  }
}

static Value recall(Walk *walk, const Step *step) {
  size_t slot = 0;
  for (uint64_t levels = step->levels; levels; levels &= levels - 1) {
    const Level *level = &walk->levels[__builtin_ctzll(levels)];
    slot = slot * level->field->values.count + level->choice;
  }
  Value *value = &step->remembered[slot];
  if (value->kind == VALUE_NULL) {
    *value = sheet_evaluate(walk->sheet, step->cell, walk->values, walk->arena);
  }
  return *value;
}

static bool enter_level(Walk *walk, const Level *level, Arena *arena) {
  EACH (step, level->steps) {
    walk->values[step->cell] = step->remembered
                                   ? recall(walk, step)
                                   : sheet_evaluate(walk->sheet, step->cell, walk->values, arena);
  }
  EACH (rule, level->rules) {
    if (rule_state(rule, walk->values) != RULE_HOLDS) return false;
  }
  return true;
}

static void descend(Walk *walk, int depth) {
  const Level *level = &walk->levels[depth];
  Arena *litter = level->litters ? arena_open() : NULL;
  const bool admitted = enter_level(walk, level, litter ? litter : walk->arena);
  if (admitted && depth + 1 == walk->level_count) {
    walk->valid++;
    if (walk->visit) walk->visit(walk->context, walk->values);
  } else if (admitted) {
    Level *next = &walk->levels[depth + 1];
    for (next->choice = 0; next->choice < next->field->values.count; next->choice++) {
      walk->values[next->field->cell] = next->field->values.items[next->choice];
      descend(walk, depth + 1);
    }
  }
  if (litter) arena_close(litter);
}

bool space_walk(const Request *request, TilingVisitor visit, void *context, int64_t *valid,
                Error *error) {
  if (space_total(request) > MAX_SPACE) {
    error_set(error, ERROR_BAD_INPUT, "`%s` has %.3g tilings, and at most %d can be searched",
              request->plan->name, space_total(request), MAX_SPACE);
    return HINT(error, "list fewer `values`, or hold some fields with --tiling");
  }
  SCRATCH(arena);
  Walk walk = {arena, &request->plan->blueprint.sheet, .visit = visit, .context = context};
  walk.values = request_evaluate(arena, request);
  schedule(&walk, request);
  descend(&walk, 0);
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
