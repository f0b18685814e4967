#include "lab/distributions.h"

#include "judge/judge.h"
#include "lab/shrink.h"

// Above this, each set of inputs costs a live reference a second or more, even on a GPU.
static const double LIVE_HEAVY_LOAD = 50;

// Mixed rows hold the first two as well.
enum { REPEATED = 1 << DRAW_TINY | 1 << DRAW_HUGE | 1 << DRAW_BROAD };

// The one kind that is likeliest to show a lost term or a mishandled step of a loop.
static unsigned sharpest(const Problem *problem) {
  return 1u << (problem->exact_on_integers ? DRAW_INTEGERS : DRAW_BROAD);
}

// Heavy cases take the other kinds in turn, so that these meet long loops too.
static unsigned next_in_turn(unsigned useful, size_t *turn) {
  static const Distribution TURNS[] = {DRAW_NORMAL, DRAW_OPPOSED,  DRAW_ROWS,
                                       DRAW_OFFSET, DRAW_FAR_ROWS, DRAW_WHOLE_RANGE};
  for (;;) {
    const unsigned kind = 1u << TURNS[(*turn)++ % COUNT_OF(TURNS)];
    if (kind & useful) return kind;
  }
}

static void assign(Case *one, double load, size_t *turn) {
  const Problem *problem = &one->posed->problem;
  const unsigned useful = distributions_for(problem);
  one->few_distributions = one->brief || load > HEAVY_LOAD;
  if (one->brief) {
    const unsigned more = load > LIGHT_LOAD ? 0 : 1 << DRAW_ROWS | 1 << DRAW_OPPOSED;
    one->distributions = sharpest(problem) | (more & useful);
  } else if (load > HEAVY_LOAD) {
    one->distributions = sharpest(problem) | next_in_turn(useful, turn);
  } else {
    one->distributions = useful & ~(load > LIGHT_LOAD ? REPEATED : 1 << DRAW_BROAD);
  }
  if (!problem->live.present) return;
  if (simulation_load(problem) > LIVE_HEAVY_LOAD) {
    one->few_distributions = true;
    one->distributions = 1 << DRAW_NORMAL;
  }
  if (!one->brief) one->distributions |= 1 << DRAW_GENERATED;
}

void distributions_assign(const Study *study, Cases cases) {
  size_t turn = 0;
  Case *lightest = NULL;
  EACH (one, cases) {
    if (!one->posed || one->origin == ORIGIN_BLOCKS) continue;
    one->load = study->can.run_any_size ? 0 : request_load(&one->request);
    assign(one, one->load, &turn);
    if (!one->brief && (!lightest || one->load < lightest->load)) lightest = one;
  }
  if (lightest) assign(lightest, 0, &turn);
}
