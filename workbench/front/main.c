// kwb: the command line.
#include <string.h>

#include "base/install.h"
#include "front/command.h"
#include "front/terminal.h"

typedef struct {
  Invocation invocation;
  Strings words;  // without the flags that every command takes
  bool help;
  bool version;
} CommandLine;

static bool read_common_flags(int argc, char **argv, CommandLine *line, Error *error) {
  bool ended = false;
  for (int i = 1; i < argc; i++) {
    const char *flag = ended ? "" : argv[i];
    if (str_equal(flag, "--json")) {
      line->invocation.json = true;
    } else if (str_equal(flag, "--help") || str_equal(flag, "-h") ||
               (str_equal(flag, "help") && !line->words.count)) {
      line->help = true;
    } else if (str_equal(flag, "--version") && !line->words.count) {
      line->version = true;
    } else if (str_starts(flag, "--workspace=")) {
      line->invocation.workspace = strchr(flag, '=') + 1;
    } else if (str_equal(flag, "--workspace")) {
      line->invocation.workspace = argv[++i];
      if (i < argc) continue;
      error_set(error, ERROR_BAD_INPUT, "--workspace needs a value");
      return HINT(error, "name a folder");
    } else {
      ended |= str_equal(flag, "--");
      LIST_PUSH(line->invocation.arena, line->words, argv[i]);
    }
  }
  return true;
}

// A tool's name may be one word, as in kb_search or kb-search, or two. Takes it off the words.
static const Tool *take_tool(CommandLine *line, Error *error) {
  Arena *arena = line->invocation.arena;
  Strings *words = &line->words;
  const Tool *tool =
      words->count > 1
          ? tools_find(str_format(arena, "%s_%s", words->items[0], words->items[1]), error)
          : NULL;
  const size_t taken = tool ? 2 : 1;
  char *name = str_copy(arena, words->items[0]);
  for (char *c = name; (c = strchr(c, '-')); c++) *c = '_';
  if (!tool) tool = tools_find(name, error);
  *words = (Strings){words->items + taken, words->count - taken, 0};
  return tool;
}

static int print_help(Arena *arena, const Tool *tool) {
  Screen screen = screen_open(arena, terminal_is_colored(stdout));
  help_write(&screen, tool);
  fputs(screen.text.data, stdout);
  return 0;
}

static int run_tool(const Invocation *invocation, const Tool *tool, const Json *args) {
  Error error = {0};
  const Context context = {lab_open(invocation->workspace, &error), invocation->arena,
                           invocation->watch, EFFECT_ALL};
  const Json *result = context.lab ? tool_run(&context, tool, args, &error) : NULL;
  terminal_clear_progress();
  lab_close(context.lab);
  return result ? command_answer(invocation, result, tool->view) : command_fail(invocation, &error);
}

static int run(CommandLine *line) {
  const Invocation *invocation = &line->invocation;
  if (line->version) return puts("kwb " KWB_VERSION) < 0;
  if (!line->words.count) return print_help(invocation->arena, NULL);

  const Command *const *command = commands_all();
  while (*command && !str_equal((*command)->usage.name, line->words.items[0])) command++;
  Error error = {0};
  const Tool *tool = *command ? &(*command)->usage : take_tool(line, &error);
  if (*command) line->words = (Strings){line->words.items + 1, line->words.count - 1, 0};
  if (tool && line->help) return print_help(invocation->arena, tool);
  const Json *args = tool ? command_read_args(invocation->arena, tool, line->words, &error) : NULL;
  const Context no_lab = {.arena = invocation->arena, .permitted = EFFECT_ALL};
  if (args && *command) args = tool_check_args(&no_lab, tool, args, &error);
  if (!args) return command_fail(invocation, &error);
  return *command ? (*command)->run(invocation, args) : run_tool(invocation, tool, args);
}

int main(int argc, char **argv) {
  CommandLine line = {.invocation = {.arena = arena_open(), .watch = terminal_watch()}};
  Error error = {0};
  const int status = read_common_flags(argc, argv, &line, &error)
                         ? run(&line)
                         : command_fail(&line.invocation, &error);
  arena_close(line.invocation.arena);
  return status;
}
