#include "front/agent/view.h"

#include <math.h>

#include "front/terminal.h"

enum { LONGEST_WORDS = 2000, LONGEST_DETAIL = 160 };

static void show_step(Tone tone, const char *word, const char *text) {
  SCRATCH(arena);
  Screen screen = screen_open(arena, terminal_is_colored(stderr));
  screen_status(&screen, tone, word, "%s", str_clip(arena, text, LONGEST_WORDS));
  terminal_clear_progress();
  fputs(screen.text.data, stderr);
}

void agent_show_words(const char *text) {
  if (*text) show_step(TONE_NOTE, "Model", text);
}

void agent_show_renewal(const char *why) {
  show_step(TONE_NOTE, "New context", why);
}

void agent_show_call(const ToolCall *call) {
  SCRATCH(arena);
  const Json *result = json_get(call->reply, "result");
  const Json *timed = json_count(json_get(result, "best")) ? json_get(result, "best") : result;
  const char *const details[] = {
      json_get_text(timed, "plan"),
      json_get_text(result, "name"),
      json_get_text(result, "verdict"),
      isnan(json_get_number(timed, "time_us"))
          ? NULL
          : show_time(arena, json_get_number(timed, "time_us")),
      json_get_text(result, "reason"),
      json_get_text(json_get(call->reply, "error"), "message"),
  };
  Text line = text_open(arena);
  text_append(&line, call->name ? call->name : "(no name)");
  for (size_t i = 0; i < COUNT_OF(details); i++) {
    if (details[i]) text_printf(&line, "  %s", str_clip(arena, details[i], LONGEST_DETAIL));
  }
  show_step(reply_exit_status(call->reply) ? TONE_WARNING : TONE_GOOD, "Called", line.data);
}

void agent_view(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  const char *stop = json_get_text(result, "stop");
  const bool finished = str_equal(stop, "finished");
  const char *effort =
      show_fields(arena, result,
                  "after {turns} turns, {calls} calls, {input_tokens} tokens in and "
                  "{output_tokens} out, in {seconds:.1f} s");
  if (finished) screen_status(screen, TONE_GOOD, "Finished", "%s", effort);
  if (!finished) screen_status(screen, TONE_WARNING, "Stopped", "%s, %s", stop, effort);
  screen_texts(screen, TONE_WARNING, "Reason", json_get(result, "reason"));
  const Json *best = json_get(result, "best");
  if (json_count(best)) {
    screen_fields(screen, TONE_GOOD, "Best", best,
                  "{plan} {tiling:tiling}, measured at {time_us:time}");
  } else {
    screen_status(screen, TONE_NOTE, "Best", "no plan has been timed at these params");
  }
  screen_fields(screen, TONE_FAINT, "Transcript", result,
                "{path}; go on with --resume {transcript}");
}
