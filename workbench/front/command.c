#include "front/command.h"

#include "front/terminal.h"

const Command *const *commands_all(void) {
  static const Command *const ALL[] = {
      &INIT_COMMAND, &MCP_COMMAND, &TOOLS_COMMAND, &CALL_COMMAND, NULL,
  };
  return ALL;
}

int command_fail(const Invocation *invocation, const Error *error) {
  Arena *arena = invocation->arena;
  if (invocation->json) {
    puts(json_print(arena, reply_make(arena, NULL, error)));
    return error_exit_status(error->code);
  }
  Screen screen = screen_open(arena, terminal_is_colored(stderr));
  screen_print(&screen, TONE_BAD, "error");
  screen_print(&screen, TONE_PLAIN, ": %s\n", error->message);
  if (error->hint[0]) {
    screen_print(&screen, TONE_NOTE, " hint");
    screen_print(&screen, TONE_PLAIN, ": %s\n", error->hint);
  }
  fputs(screen.text.data, stderr);
  return error_exit_status(error->code);
}
