// Help, from the table of tools.
#include <ctype.h>

#include "base/install.h"
#include "front/command.h"
#include "front/remote.h"
#include "front/results.h"
#include "front/slurm.h"

const char *command_spelling(Arena *arena, const char *name) {
  return str_replace(arena, name, "_", " ");
}

static const char *placeholder(Arena *arena, const Arg *arg) {
  static const char *const BY_TYPE[] = {
      [ARG_TEXT] = "TEXT|@FILE",
      [ARG_PATH] = "FILE",
      [ARG_INT] = "N",
      [ARG_NUMBER] = "N",
      [ARG_BOOL] = "",
      [ARG_PAIRS] = "a=1,b=2",
      [ARG_OBJECT] = "JSON|@FILE",
      [ARG_ARRAY] = "JSON|@FILE",
  };
  if (arg->choices) return str_join(arena, strings_of(arg->choices), "|");
  const bool of_words = arg->flags & (ARG_POSITIONAL | ARG_REPEATED | ARG_REST);
  if (arg->type != ARG_STRING && !of_words) return BY_TYPE[arg->type];
  char *upper = str_copy(arena, arg->name);
  for (char *c = upper; *c; c++) *c = (char)toupper((unsigned char)*c);
  return upper;
}

static bool is_flag(const Arg *arg) {
  return !str_equal(arg->name, "params") && !(arg->flags & (ARG_POSITIONAL | ARG_REST));
}

const char *help_argument(Arena *arena, const Arg *arg) {
  if (str_equal(arg->name, "params")) return "param=value ...";
  if (arg->flags & ARG_REST) return str_format(arena, "-- %s", placeholder(arena, arg));
  if (!is_flag(arg)) return placeholder(arena, arg);
  if (arg->flags & ARG_LETTER)
    return str_format(arena, "-%c, --%s %s", toupper(arg->name[0]), arg->name,
                      placeholder(arena, arg));
  return str_format(arena, "--%s %s", str_replace(arena, arg->name, "_", "-"),
                    placeholder(arena, arg));
}

const char *help_usage(Arena *arena, const Tool *tool) {
  Text usage = text_open(arena);
  const char *rest = "";
  text_printf(&usage, "kwb %s", command_spelling(arena, tool->name));
  for (const Arg *arg = tool->args; arg->name; arg++) {
    if (arg->flags & ARG_REST) {
      rest = str_format(arena, " [%s]", help_argument(arena, arg));
    } else if (!is_flag(arg)) {
      text_printf(&usage, arg->flags & ARG_REQUIRED ? " %s" : " [%s]", help_argument(arena, arg));
    }
  }
  text_printf(&usage, " [--flag ...]%s", rest);
  return usage.data;
}

static void add_row(Grid *grid, const char *name, const char *meaning) {
  grid_add(grid, name);
  grid_add(grid, meaning);
}

static void write_overview(Screen *screen) {
  static const char *const HEADINGS[] = {"command", "what it does", NULL};
  Arena *arena = screen->text.arena;
  screen_print(screen, TONE_PLAIN,
               "kwb " KWB_VERSION ": a workbench for designing GPU kernels\n\n");
  screen_print(screen, TONE_GOOD, "Usage:");
  screen_print(screen, TONE_PLAIN,
               " kwb COMMAND [PLAN] [param=value ...] [--flag ...] [--json] [--workspace DIR]\n\n");
  Grid grid = grid_open(arena, HEADINGS);
  for (const Tool *const *tool = tools_all(); *tool; tool++)
    add_row(&grid, command_spelling(arena, (*tool)->name), (*tool)->summary);
  for (const Command *const *command = commands_all(); *command; command++)
    add_row(&grid, (*command)->usage.name, (*command)->usage.summary);
  screen_grid(screen, &grid);
  screen_print(screen, TONE_PLAIN,
               "\nTry `kwb tune rmsnorm tokens=16384 hidden=7168`, or `kwb COMMAND --help`.\n");
}

static void write_result(Screen *screen, const Tool *tool) {
  static const char *const HEADINGS[] = {"field of the result", "meaning", NULL};
  Arena *arena = screen->text.arena;
  const FieldRows rows = result_rows(arena, tool, &(DescribedShapes){0});
  Grid grid = grid_open(arena, HEADINGS);
  EACH (row, rows)
    add_row(&grid, row->path,
            *row->type ? str_format(arena, "%s (%s)", row->meaning, row->type) : row->meaning);
  screen_print(screen, TONE_PLAIN, "\n");
  screen_grid(screen, &grid);
}

void help_write(Screen *screen, const Tool *tool, bool with_result) {
  static const char *const HEADINGS[] = {"argument", "meaning", NULL};
  if (!tool) {
    write_overview(screen);
    return;
  }
  Arena *arena = screen->text.arena;
  Grid grid = grid_open(arena, HEADINGS);
  for (const Arg *arg = tool->args; arg->name; arg++)
    add_row(&grid, help_argument(arena, arg), arg->summary);
  if (tool->merge) {
    add_row(&grid, "--slurm [N]",
            "Run as a Slurm job array of N shards (" SLURM_DEFAULT_SHARDS "), and merge them");
    add_row(&grid, "--sbatch OPTIONS", "Further options for sbatch, in one quoted word");
  }
  if (remote_takes(tool))
    add_row(&grid, "--remote URL", "Use the GPU of a `kwb serve`, with its token in KWB_TOKEN");
  const char *fields =
      str_format(arena, "; `kwb help %s` lists the fields", command_spelling(arena, tool->name));
  add_row(&grid, "--json",
          str_format(arena, "Answer in JSON%s", tool->result && !with_result ? fields : ""));
  add_row(&grid, "--workspace DIR",
          "Default: KWB_WORKSPACE, else the nearest folder with .kwb/, else this one");
  screen_print(screen, TONE_PLAIN, "%s\n\n", tool->summary);
  screen_print(screen, TONE_GOOD, "Usage:");
  screen_print(screen, TONE_PLAIN, " %s\n\n", help_usage(arena, tool));
  screen_grid(screen, &grid);
  if (with_result && tool->result) write_result(screen, tool);
}
