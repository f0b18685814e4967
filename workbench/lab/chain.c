#include "lab/chain.h"

#include <math.h>

#include "lab/disturbance.h"

// No link can use what another leaves idle, so their floors add up. The largest names the bound.
static Roofline add_rooflines(const ChainAttempt *chain) {
  Roofline whole = chain->links[0]->posed->roofline;
  double largest_us = whole.floor_us;
  for (size_t i = 1; i < chain->count; i++) {
    const Roofline *link = &chain->links[i]->posed->roofline;
    whole.flops += link->flops;
    whole.bytes += link->bytes;
    whole.floor_us += link->floor_us;
    if (link->floor_us > largest_us) whole.bound = link->bound;
    largest_us = fmax(largest_us, link->floor_us);
  }
  return whole;
}

static bool add_questions(Study *study, const ChainAttempt *chain, Packet *job, Error *error) {
  Json *questions = json_set_array(job->head, "questions");
  for (size_t i = 0; i < chain->count; i++) {
    const Build *build = &chain->links[i]->build;
    if (build->routine->launch.ranks) {
      error_set(error, ERROR_BAD_INPUT,
                "the plan `%s` has ranks, so it cannot be a link of a chain",
                build->form.request.plan->name);
      return HINT(error, "leave its row out, and time it with `kwb evaluate`");
    }
    const Question *question = build_question(study, chain->links[i]->posed, error);
    if (!question) return false;
    json_push(questions, question_pack(question, study_image_parts(study), job));
  }
  return true;
}

static void add_contender(const Study *study, const ChainAttempt *chain, const ChainAttempt *first,
                          Packet *job) {
  Json *routines = json_push(json_get(job->head, "contenders"), json_array(study->arena));
  for (size_t i = 0; i < chain->count; i++) {
    const bool is_shared = chain != first && chain->links[i] == first->links[i];
    const Routine *routine = chain->links[i]->build.routine;
    json_push(routines, is_shared ? NULL : routine_pack(routine, study_image_parts(study), job));
  }
}

static void read_answer(const Answer *answer, size_t index, ChainAttempt *chain) {
  const Json *own = json_at(json_get(answer->result, "contenders"), index);
  const Roofline roofline = add_rooflines(chain);
  chain->finding = answer->result ? finding_read(own) : answer->finding;
  chain->culprit = (int)json_get_int(own, "culprit", -1);
  for (size_t i = 0; i < chain->count; i++) {
    const Json *link = json_at(json_get(own, "links"), i);
    chain->times[i] =
        (LinkTime){json_get_number(link, "share_us"), json_get_number(link, "overlap_us")};
  }
  if (own && finding_passed(&chain->finding)) {
    chain->timing = timing_read(answer->result, own, &roofline);
    return;
  }
  chain->timing = report_read(NULL).timing;
  chain->timing.present = true;
  chain->timing.floor_us = roofline.floor_us;
  chain->timing.bound = roofline.bound;
}

static bool time_together(Study *study, ChainAttempt *const *chains, size_t count, bool quick,
                          Error *error) {
  Packet job = study_job(study, "chains");
  json_set_bool(job.head, "warm", study->warm);
  json_set_bool(job.head, "quick", quick);
  if (!add_questions(study, chains[0], &job, error)) return false;
  for (size_t i = 0; i < count; i++) add_contender(study, chains[i], chains[0], &job);
  Answer answer = {0};
  if (study->can.give_times && !disturbance_outlast(study, &job, &answer, error)) return false;
  for (size_t i = 0; i < count; i++) read_answer(&answer, i, chains[i]);
  return true;
}

static bool record_culprit(Study *study, const ChainAttempt *chain, Error *error) {
  if (chain->culprit < 0) return true;
  Attempt wrong = *chain->links[chain->culprit];
  wrong.checked = false;
  wrong.report.finding = chain->finding;
  wrong.report.timing = report_read(NULL).timing;
  return attempt_record(study, &wrong, CHAIN_KIND, error);
}

// Chains share their tensors, and a fault ends them all. So one that fails among others is tried
// again by itself, and the others are timed again without it.
bool chains_time(Study *study, ChainAttempt *const *chains, size_t count, bool quick,
                 Error *error) {
  if (!time_together(study, chains, count, quick, error)) return false;
  if (count == 1) return record_culprit(study, chains[0], error);
  LIST(ChainAttempt *) sound = {0};
  for (size_t i = 0; i < count; i++) {
    if (!finding_passed(&chains[i]->finding) && !chains_time(study, &chains[i], 1, quick, error))
      return false;
    if (finding_passed(&chains[i]->finding)) LIST_PUSH(study->arena, sound, chains[i]);
  }
  return sound.count == count || !sound.count ||
         chains_time(study, sound.items, sound.count, quick, error);
}
