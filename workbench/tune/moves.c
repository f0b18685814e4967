#include "tune/moves.h"

#include "tune/tune.h"

static bool are_alike(const Request *a, const Request *b) {
  if (!a || !b) return a == b;
  return a->plan->op == b->plan->op && str_equal(a->plan->name, b->plan->name) &&
         tiling_equal(a->plan, &a->tiling, &b->tiling);
}

// NULL if the chooser would pass it over, or if the link runs it already.
static const Request *admit(Tunable *link, const char *plan, const Json *tiling) {
  Request request;
  if (!chooser_admits(&link->chooser, plan, tiling, &link->request.params, &request) ||
      are_alike(&request, &link->request))
    return NULL;
  return arena_copy(link->chooser.study->arena, &request, sizeof request);
}

static void add_move(Tunables all, const Move *move, Moves *moves) {
  EACH (earlier, *moves) {
    size_t alike = 0;
    for (size_t i = 0; i < all.count; i++)
      alike += are_alike(earlier->requests[i], move->requests[i]);
    if (alike == all.count) return;
  }
  LIST_PUSH(all.items->chooser.study->arena, *moves, *move);
}

static void add_single(Tunables all, size_t index, const Request *request, Moves *moves) {
  Move move = {0};
  move.requests[index] = request;
  if (request) add_move(all, &move, moves);
}

bool moves_add_ranked(Tunables all, size_t index, int64_t top, bool no_shipped, Moves *moves,
                      Error *error) {
  Tunable *link = &all.items[index];
  Study *study = link->chooser.study;
  const Op *op = link->chooser.ledger.op;
  const TuneOptions options = {
      .name = link->chooser.plan ? link->chooser.plan : op->name,
      .params = params_to_json(study->arena, op->params, &link->request.params),
      .top = top,
      .no_shipped = no_shipped,
  };
  Candidates candidates;
  if (!tune_candidates(study, options, &candidates, error)) return false;
  EACH (candidate, candidates) {
    const Request *request = &candidate->request;
    const Json *tiling = tiling_to_json(study->arena, request->plan, &request->tiling);
    add_single(all, index, admit(link, request->plan->name, tiling), moves);
  }
  return true;
}

static bool is_searched(const Field *field, const Json *value) {
  EACH (searched, field->values) {
    if (json_equal(value_to_json(json_arena(value), *searched), value)) return true;
  }
  return false;
}

// Fields with no values to search take their defaults again, since those often follow the others.
static const Request *with_value(Tunable *link, const char *name, const Json *value) {
  const Plan *plan = link->request.plan;
  Json *tiling = tiling_to_json(link->chooser.study->arena, plan, &link->request.tiling);
  bool takes_it = false;
  EACH (field, plan->fields) {
    if (!field->values.count) json_remove(tiling, field->name);
    takes_it |= str_equal(field->name, name) && is_searched(field, value);
  }
  if (!takes_it || json_equal(json_get(tiling, name), value)) return NULL;
  json_set(tiling, name, value);
  return admit(link, plan->name, tiling);
}

void moves_add_near(Tunables all, size_t index, Moves *moves) {
  Tunable *link = &all.items[index];
  EACH (field, link->request.plan->fields) {
    EACH (value, field->values) {
      const Json *json = value_to_json(link->chooser.study->arena, *value);
      add_single(all, index, with_value(link, field->name, json), moves);
    }
  }
}

static void add_joint(Tunables all, const char *name, const Json *value, Moves *moves) {
  Move move = {0};
  size_t changed = 0;
  for (size_t i = 0; i < all.count; i++) {
    move.requests[i] = with_value(&all.items[i], name, value);
    changed += move.requests[i] != NULL;
  }
  if (changed > 1) add_move(all, &move, moves);
}

void moves_add_joint(Tunables all, Moves *moves) {
  Arena *arena = all.items->chooser.study->arena;
  Strings seen = {0};
  EACH (link, all) {
    EACH (field, link->request.plan->fields) {
      EACH (value, field->values) {
        const Json *json = value_to_json(arena, *value);
        if (strings_add(arena, &seen,
                        str_format(arena, "%s=%s", field->name, json_print(arena, json))))
          add_joint(all, field->name, json, moves);
      }
    }
  }
}
