#include "lab/leaderboard.h"

#include <math.h>

#include "judge/judge.h"

// Some of a board's fastest placings may turn out to be outdated, or to have failed since.
enum { SPARE_PLACINGS = 4 };

const char *device_label(Arena *arena, const char *device, const char *target, const char *cache) {
  if (str_equal(device, SIMULATOR)) return str_format(arena, "simulated %s", target);
  return str_format(arena, "%s%s", device, str_equal(cache, "warm") ? ", warm L2" : "");
}

bool outcome_precedes(Ledger *ledger, const Outcome *one, const Outcome *other) {
  const Run *a = one->run;
  const Run *b = other->run;
  if (!one->changes != !other->changes) return !one->changes;
  if (!one->failure != !other->failure) return !one->failure;
  if (!one->changes && !str_equal(a->toolchain, b->toolchain)) {
    if (str_equal(a->toolchain, ledger_toolchain(ledger))) return true;
    if (str_equal(b->toolchain, ledger_toolchain(ledger))) return false;
  }
  if (isnan(a->time_us) != isnan(b->time_us)) return isnan(b->time_us);
  if (isnan(a->time_us)) return run_report(a).winner && !run_report(b).winner;
  return a->time_us < b->time_us;
}

// A plan has one current entry, and one for each of its outdated sources.
static bool are_one_version(const Outcome *one, const Outcome *other) {
  return str_equal(one->run->plan, other->run->plan) && one->changes == other->changes &&
         (!one->changes || str_equal(one->run->plan_hash, other->run->plan_hash));
}

static void insert(Ledger *ledger, Outcome outcome, Outcomes *entries) {
  size_t at = 0;
  while (at < entries->count && !are_one_version(&entries->items[at], &outcome)) at++;
  if (at == entries->count) LIST_PUSH(ledger->arena, *entries, outcome);
  if (!outcome_precedes(ledger, &outcome, &entries->items[at])) outcome = entries->items[at];
  for (; at > 0 && outcome_precedes(ledger, &outcome, &entries->items[at - 1]); at--)
    entries->items[at] = entries->items[at - 1];
  entries->items[at] = outcome;
}

void leaderboard_add(Ledger *ledger, const Board *board, const char *plan, size_t most,
                     Outcomes *entries) {
  if (!ledger_ranks(ledger, board->op_hash, board->params)) return;
  Placings placings = {0};
  const int64_t limit = most ? (int64_t)most + SPARE_PLACINGS : 0;
  ledger->ok = ledger->ok && placings_on(ledger->study->lab->store, ledger->arena, board, plan,
                                         JUDGE_VERSION, limit, &placings, ledger->error);
  size_t settled = 0;  // entries that no later placing under the same compiler can pass
  EACH (placing, placings) {
    const bool same_compiler = str_equal(placing->toolchain, placings.items->toolchain);
    if (most && settled >= most && same_compiler) continue;
    const Outcome outcome = ledger_outcome(ledger, placing);
    if (!outcome.run || outcome.failure) continue;
    const size_t before = entries->count;
    insert(ledger, outcome, entries);
    const bool is_final = !(outcome.changes & CHANGED_SOURCE) || placing->judge != JUDGE_VERSION;
    settled += entries->count > before && is_final && str_equal(outcome.run->id, placing->best);
  }
}
