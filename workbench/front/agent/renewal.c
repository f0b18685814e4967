#include "front/agent/renewal.h"

#include "front/agent/briefing.h"
#include "front/agent/view.h"

enum { HANDOVER_TURNS = 3, LONGEST_BRIEFING_BYTES = 32 << 10 };

// A context is nearly full at this share of its limit. It must also have grown by this factor, or a
// fresh one would be no better.
static const double NEARLY_FULL = 0.75, LEAST_GROWTH = 1.5;

// About a sixth of the context.
static const double BRIEFING_BYTES_PER_TOKEN = 0.6;

static const char HAND_OVER[] =
    "Your context is nearly full, and will be replaced by a summary of the store and the devlogs. "
    "Record with `devlog_add` whatever is not recorded yet. Then reply, with no call, with a short "
    "note to yourself: where the work stands, and what to try next.";

void renewal_resume(Agent *agent) {
  JSON_EACH (message, agent->transcript.messages) {
    if (str_equal(json_get_text(message, "content"), HAND_OVER))
      agent->filling.turns_to_hand_over = HANDOVER_TURNS;
  }
}

bool renewal_is_due(Agent *agent, const Turn *turn, bool made_calls) {
  Filling *filling = &agent->filling;
  if (filling->turns_to_hand_over) {
    const bool has_handed_over = !made_calls && turn->ending == ENDING_NORMAL;
    return has_handed_over || --filling->turns_to_hand_over == 0;
  }
  const int64_t tokens = turn->tokens.input + turn->tokens.output;
  if (!filling->first_tokens) filling->first_tokens = turn->tokens.input;
  if (made_calls && (double)tokens >= NEARLY_FULL * (double)agent->limits.context_tokens &&
      (double)tokens >= LEAST_GROWTH * (double)filling->first_tokens) {
    messages_add_user(agent->transcript.messages, HAND_OVER);
    filling->turns_to_hand_over = HANDOVER_TURNS;
  }
  return false;
}

bool renewal_start(Agent *agent, const Api *api, const char *why, Error *error) {
  SCRATCH(arena);
  Transcript *transcript = &agent->transcript;
  const double room = BRIEFING_BYTES_PER_TOKEN * (double)agent->limits.context_tokens;
  const bool had_no_room = agent->filling.fruitless > 1;
  const size_t most_bytes = had_no_room ? 0 : (size_t)MIN_OF(room, LONGEST_BRIEFING_BYTES);
  // Before the model's first turn there is only the user's text, which every API takes as it is.
  if (json_get_int(transcript->json, "turns", 0) > 0) {
    const char *briefing = briefing_write(agent, arena, most_bytes);
    if (!transcript_set_aside(transcript, error)) return false;
    const char *task = json_get_text(transcript->json, "task");
    messages_add_user(transcript->messages, str_format(arena, "%s\n\n%s", task, briefing));
    agent->renewals++;
  }
  agent->endpoint.api = api;
  json_set_string(transcript->json, "api", api->name);
  agent->filling = (Filling){.fruitless = agent->filling.fruitless};
  agent_show_renewal(why);
  return transcript_save(transcript, error);
}
