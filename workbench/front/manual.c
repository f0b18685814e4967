// The man page, from the table of tools.
#include "base/install.h"
#include "front/command.h"

static const char HEAD[] =
    ".TH KWB 1 \"\" \"kwb " KWB_VERSION "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\nkwb \\- a workbench for designing GPU kernels\n"
    ".SH SYNOPSIS\n.B kwb\n.I COMMAND\n[\\fIPLAN\\fR] [\\fIparam\\fR=\\fIvalue\\fR ...] "
    "[\\fB\\-\\-\\fIflag\\fR ...]\n"
    ".SH DESCRIPTION\nAn op states a problem, and a plan describes a kernel that solves it.\n"
    "kwb validates, compiles, checks, times, tunes and exports plans.\n"
    "\\fBkwb list\\fR names what there is, and \\fBkwb show\\fR opens any of it, the docs too.\n"
    ".SH OPTIONS\nEvery command takes these.\n"
    ".TP\n.B \\-\\-json\nAnswer in JSON.\n"
    ".TP\n.BI \\-\\-workspace \" DIR\"\nThe folder of your plans and results.\n"
    "Default: KWB_WORKSPACE, else the nearest folder upwards with .kwb/, else the current one.\n"
    ".TP\n.B \\-\\-help\nDescribe the command.\n"
    ".SH COMMANDS\n";

static const char TAIL[] =
    ".SH EXIT STATUS\n0 if all is well, 1 if the kernel or tiling failed, 2 for bad input, and 3 "
    "if "
    "the machine lacks something.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B KWB_WORKSPACE\nThe workspace, unless \\fB\\-\\-workspace\\fR names one.\n"
    ".TP\n.B KWB_CUDA\nThe only place in which to look for the CUDA toolkit.\n"
    ".TP\n.B NO_COLOR\nTurns colour off.\n"
    ".SH EXAMPLES\n.nf\nkwb doctor\nkwb tune rmsnorm tokens=16384 hidden=7168\n"
    "kwb export c rmsnorm\n.fi\n";

static void append_line(Text *page, const char *prefix, const char *text) {
  static const char *const ESCAPES[][2] = {
      {"\\", "\\e"}, {"-", "\\-"}, {"\"", "\\(dq"}, {"`", "\\(ga"}};
  for (size_t i = 0; i < COUNT_OF(ESCAPES); i++)
    text = str_replace(page->arena, text, ESCAPES[i][0], ESCAPES[i][1]);
  text_printf(page, "%s\\&%s\n", prefix, text);
}

static void append_command(Text *page, const Tool *tool) {
  Arena *arena = page->arena;
  append_line(page, ".SS ", help_usage(arena, tool));
  append_line(page, "", str_format(arena, "%s.", tool->summary));
  for (const Arg *arg = tool->args; arg->name; arg++) {
    append_line(page, ".TP\n.B ", help_argument(arena, arg));
    append_line(page, "", arg->summary);
  }
}

const char *manual_page(Arena *arena) {
  Text page = text_open(arena);
  text_append(&page, HEAD);
  for (const Tool *const *tool = tools_all(); *tool; tool++) append_command(&page, *tool);
  for (const Command *const *command = commands_all(); *command; command++)
    append_command(&page, &(*command)->usage);
  text_append(&page, TAIL);
  return page.data;
}
