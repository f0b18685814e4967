#include "front/agent/loop.h"

#include <string.h>

#include "front/agent/renewal.h"
#include "front/agent/view.h"

enum { MOST_ODD_ENDINGS = 3, MOST_FRUITLESS_CONTEXTS = 2 };

// Reasoning counts against the limit. Chat completions are what small local models speak.
enum { SHORT_REPLY_TOKENS = 8192, LONG_REPLY_TOKENS = 32000 };

static const Json *refusal(Arena *arena, const char *why, const char *remedy) {
  Error error = {0};
  error_set(&error, ERROR_CANCELLED, "%s", why);
  error_hint(&error, "%s", remedy);
  return reply_make(arena, NULL, &error);
}

void agent_prepare(Agent *agent, const char *words) {
  Json *messages = agent->transcript.messages;
  if (words) {
    const char *task = json_get_text(agent->transcript.json, "task");
    json_set_format(agent->transcript.json, "task", "%s%s%s", task ? task : "", task ? "\n\n" : "",
                    words);
  }
  Arena *arena = json_arena(messages);
  const Json *last = json_at(messages, json_count(messages) - 1);
  const bool model_spoke_last = message_is_from_model(last);
  const ToolCalls calls =
      model_spoke_last ? agent->endpoint.api->calls_of(arena, last) : (ToolCalls){0};
  EACH (call, calls) {
    call->reply = refusal(arena, "kwb was stopped before it could answer this call",
                          "`history` shows whether it took effect");
  }
  if (calls.count) agent->endpoint.api->answer_calls(messages, calls);
  if (!words && model_spoke_last && !calls.count)
    words = "Go on: try the next most promising idea.";
  if (words) messages_add_user(messages, words);
  renewal_resume(agent);
}

static Json *read_arguments(Arena *arena, const ToolCall *call, Error *error) {
  const char *text = json_text(call->arguments);
  if (json_kind(call->arguments) == JSON_NULL || (text && !*text)) return json_object(arena);
  return text ? json_parse(arena, text, strlen(text), "arguments", error)
              : json_clone(arena, call->arguments);
}

static const Json *run_call(const Agent *agent, Arena *arena, const ToolCall *call) {
  const Context context = {agent->lab, arena, agent->watch, AGENT_EFFECTS};
  Error error = {0};
  const Tool *tool = tools_find_offered(call->name ? call->name : "", AGENT_EFFECTS, &error);
  Json *args = tool ? read_arguments(arena, call, &error) : NULL;
  JSON_EACH (fallback, json_kind(args) == JSON_OBJECT ? agent->defaults : NULL) {
    const char *name = json_key(fallback);
    if (tool_arg(tool, name) && !json_get_text(args, name)) json_set(args, name, fallback);
  }
  return reply_make(arena, args ? tool_run(&context, tool, args, &error) : NULL, &error);
}

// Every call gets an answer, though none of a turn that did not end properly is run.
static const Json *answer(Agent *agent, Arena *arena, const ToolCall *call, Ending ending) {
  if (ending == ENDING_BROKEN)
    return refusal(arena, "not run, because your reply did not end properly", "call it again");
  if (ending != ENDING_NORMAL && ending != ENDING_PAUSED && ending != ENDING_UNKNOWN) {
    return refusal(arena, "not run, because your reply was cut off",
                   "call it again with less text; `edits` are shorter than a whole source");
  }
  if (watch_expired(agent->watch))
    return refusal(arena, "not run, because the session was stopped", "call it again");
  agent->calls++;
  return run_call(agent, arena, call);
}

static void add_to(Json *object, const char *key, int64_t amount) {
  json_set_number(object, key, (double)json_get_int(object, key, 0) + (double)amount);
}

static bool record_turn(Agent *agent, const Turn *turn, Error *error) {
  agent->turns++;
  agent->tokens.input += turn->tokens.input;
  agent->tokens.cached += turn->tokens.cached;
  agent->tokens.output += turn->tokens.output;
  add_to(agent->transcript.json, "turns", 1);
  add_to(agent->transcript.json, "input_tokens", turn->tokens.input);
  add_to(agent->transcript.json, "output_tokens", turn->tokens.output);
  json_push(agent->transcript.messages, turn->message);
  return transcript_save(&agent->transcript, error);
}

static int64_t tokens_left(const Agent *agent) {
  return agent->limits.tokens - agent->tokens.input - agent->tokens.output;
}

static Prompt write_prompt(const Agent *agent) {
  const Transcript *transcript = &agent->transcript;
  const char *effort = json_get_text(transcript->json, "effort");
  const bool may_reason = effort ? !str_equal(effort, "none") : agent->endpoint.api != &OPENAI_API;
  int64_t reply_tokens = agent->limits.reply_tokens;
  if (!reply_tokens) reply_tokens = may_reason ? LONG_REPLY_TOKENS : SHORT_REPLY_TOKENS;
  return (Prompt){json_get_text(transcript->json, "model"), effort, transcript->id,
                  transcript->messages, .reply_tokens = MIN_OF(reply_tokens, tokens_left(agent))};
}

// `tokens` were too many, so from now on the model is asked to hand over before it has as many.
static bool leave_full_context(Agent *agent, double tokens, const char **stop, Error *error) {
  if (++agent->filling.fruitless > MOST_FRUITLESS_CONTEXTS) {
    *stop = "context_full";
    return transcript_save(&agent->transcript, error);
  }
  if (tokens < (double)agent->limits.context_tokens) agent->limits.context_tokens = (int64_t)tokens;
  return renewal_start(agent, agent->endpoint.api, "the context was full", error);
}

// `error` holds the server's words, and is kept unless a fresh conversation is worth a try.
static bool recover(Agent *agent, AskResult result, const char **stop, Error *error) {
  const Endpoint *endpoint = &agent->endpoint;
  const bool has_begun = json_get_int(agent->transcript.json, "turns", 0) > 0;
  switch (result) {
    case ASK_TOO_LONG:
      if (!has_begun) return HINT(error, "lower --reply-tokens, or give the model more context");
      return leave_full_context(agent, (double)endpoint->sent_bytes * endpoint->tokens_per_byte,
                                stop, error);
    case ASK_STALE:
      return json_count(agent->transcript.messages) > 1 &&
             renewal_start(agent, endpoint->api, "the model's earlier thinking was refused", error);
    case ASK_NEEDS_RESPONSES:
      if (!endpoint->may_change_api) return HINT(error, "use --api responses");
      return renewal_start(agent, &RESPONSES_API, "this model needs the Responses API", error);
    default: return watch_expired(agent->watch);  // the caller tells a cancellation from the limit
  }
}

// A model that stops for a reason that we do not know may not have finished, so it is asked.
static const char *follow_idle_turn(Agent *agent, const Turn *turn) {
  Json *messages = agent->transcript.messages;
  if (turn->ending == ENDING_NORMAL) return "finished";
  if (turn->ending == ENDING_CUT_OFF)
    messages_add_user(messages, "Your reply was cut off. Go on, more briefly.");
  if (turn->ending != ENDING_UNKNOWN && turn->ending != ENDING_BROKEN) return NULL;
  agent->odd_reason = str_copy(json_arena(agent->transcript.json), turn->reason);
  if (++agent->odd_endings == MOST_ODD_ENDINGS) return "unknown_reason";
  messages_add_user(messages, "Your reply ended early. Go on, or say so if you have finished.");
  return NULL;
}

// Sets `stop` if the conversation has ended.
static bool take_turn(Agent *agent, Arena *arena, const char **stop, Error *error) {
  const Api *api = agent->endpoint.api;
  Turn turn;
  watch_progress(agent->watch, "Asking", 0, 0);
  const AskResult result =
      endpoint_ask(&agent->endpoint, arena, write_prompt(agent), agent->watch, &turn, error);
  if (result != ASK_ANSWERED) return recover(agent, result, stop, error);
  if (!record_turn(agent, &turn, error)) return false;
  agent_show_words(message_text(arena, turn.message));

  const ToolCalls calls = api->calls_of(arena, turn.message);
  EACH (call, calls) {
    call->reply = answer(agent, arena, call, turn.ending);
    agent_show_call(call);
  }
  if (calls.count) api->answer_calls(agent->transcript.messages, calls);
  if (calls.count) agent->odd_endings = 0;
  if (turn.ending == ENDING_CONTEXT_FULL)
    return leave_full_context(agent, (double)(turn.tokens.input + turn.tokens.output), stop, error);
  agent->filling.fruitless = 0;
  if (turn.ending == ENDING_REFUSED) {
    *stop = "refused";
  } else if (renewal_is_due(agent, &turn, calls.count)) {
    return renewal_start(agent, api, "the context was nearly full", error);
  } else if (!calls.count) {
    *stop = follow_idle_turn(agent, &turn);
  }
  return transcript_save(&agent->transcript, error);
}

const char *agent_run(Agent *agent, Error *error) {
  if (!transcript_save(&agent->transcript, error)) return NULL;
  const char *stop = NULL;
  while (!stop) {
    if (!watch_continue(agent->watch, error)) return NULL;
    if (watch_expired(agent->watch)) return "max_seconds";
    if (agent->turns >= agent->limits.turns) return "max_turns";
    if (tokens_left(agent) <= 0) return "max_tokens";
    SCRATCH(arena);
    if (!take_turn(agent, arena, &stop, error)) return NULL;
  }
  return stop;
}
