// kwb tools: the table of tools, as definitions for a model or as the reference page.
#include "front/command.h"
#include "front/definitions.h"
#include "front/results.h"

static const char PAGE_HEAD[] =
    "# Tools\n\n"
    "<!-- Made from the table of tools by `make docs`. -->\n\n"
    "A tool has the same name and arguments on the command line, in `kwb call` and over MCP. On\n"
    "the command line `kb_search` is `kwb kb search`, an argument `max_turns` is `--max-turns`,\n"
    "`params` are written `name=value`, and `@FILE` reads a long text or JSON from a file. Every\n"
    "command also takes `--json` and `--workspace DIR`.\n\n"
    "Arguments marked *expert* are accepted from anyone, but left out of the definitions that a\n"
    "model reads. [agents.md](agents.md) says how to connect one.\n\n"
    "A file that you name for a tool's output is replaced in one step when it is whole, and keeps\n"
    "its mode. A symbolic link is written through, and a FIFO or a device is written into. On the\n"
    "command line `-` is standard output, and the tool's own answer then goes to standard error.\n"
    "kwb refuses to write over a store, or over the rest of its own state in `.kwb/`.\n\n"
    "With `--json`, and everywhere else, the reply is `{\"ok\": true, \"result\": {...}}` or\n"
    "`{\"ok\": false, \"error\": {\"code\", \"message\", \"hint\"}}`. The second table of a tool "
    "lists\n"
    "the fields of its result. An *optional* field is left out where it does not apply, and null\n"
    "means unknown. Later releases may add fields. `kwb tools --format results` gives the same\n"
    "as JSON Schemas.\n";

static const char *escape_cell(Arena *arena, const char *text) {
  Text cell = text_open(arena);
  bool in_code = false;
  for (const char *c = text; *c; c++) {
    in_code ^= *c == '`';
    if (*c == '|' || (!in_code && (*c == '<' || *c == '*'))) text_append(&cell, "\\");
    text_append_bytes(&cell, c, 1);
  }
  return cell.data;
}

static void append_argument(Text *page, const Arg *arg) {
  Arena *arena = page->arena;
  const char *type = arg->type == ARG_PATH ? "path" : arg_json_type(arg);
  if (arg->choices)
    type = str_format(arena, "`%s`", str_join(arena, strings_of(arg->choices), "`, `"));
  text_printf(page, "| `%s`%s%s | %s | %s |\n", arg->name,
              arg->flags & ARG_REQUIRED ? " (required)" : "",
              arg->flags & ARG_EXPERT ? " (*expert*)" : "", escape_cell(arena, type),
              escape_cell(arena, arg->summary));
}

static const char *describe_effects(Arena *arena, const Tool *tool) {
  Strings effects = {0};
  if (tool->effects & EFFECT_COMPILES) LIST_PUSH(arena, effects, "compiles");
  if (tool->effects & EFFECT_RUNS) LIST_PUSH(arena, effects, "runs kernels");
  if (tool->effects & EFFECT_WRITES) LIST_PUSH(arena, effects, "writes in the workspace");
  if (tool->effects & EFFECT_FILES) LIST_PUSH(arena, effects, "uses files outside the workspace");
  return str_format(arena, " Effects: %s.%s",
                    effects.count ? str_join(arena, effects, ", ") : "none",
                    tool_is_offered(tool, AGENT_EFFECTS) ? "" : " Not offered to models.");
}

static void append_section(Text *page, const Tool *tool, const char *remarks) {
  text_printf(page, "\n### %s\n\n    %s\n\n%s.%s\n", tool->name, help_usage(page->arena, tool),
              tool->summary, remarks);
  if (tool->args->name) text_append(page, "\n| Argument | Type | Meaning |\n|---|---|---|\n");
  for (const Arg *arg = tool->args; arg->name; arg++) append_argument(page, arg);
}

static void append_result(Text *page, const Tool *tool, DescribedShapes *described) {
  const FieldRows rows = result_rows(page->arena, tool, described);
  text_append(page, "\n| Field of the result | Type | Meaning |\n|---|---|---|\n");
  EACH (row, rows) {
    text_printf(page, "| `%s` | %s | %s |\n", row->path, escape_cell(page->arena, row->type),
                escape_cell(page->arena, row->meaning));
  }
}

static void append_index_row(Text *page, const Tool *tool) {
  text_printf(page, "| [%s](#%s) | %s |\n", tool->name, tool->name,
              escape_cell(page->arena, tool->summary));
}

static const char *reference_page(Arena *arena) {
  Text page = text_open(arena);
  text_printf(&page, "%s\n| Name | What it does |\n|---|---|\n", PAGE_HEAD);
  for (const Tool *const *tool = tools_all(); *tool; tool++) append_index_row(&page, *tool);
  for (const Command *const *command = commands_all(); *command; command++)
    append_index_row(&page, &(*command)->usage);
  text_append(&page, "\n## The tools\n");
  DescribedShapes described = {0};
  for (const Tool *const *tool = tools_all(); *tool; tool++) {
    append_section(&page, *tool, describe_effects(arena, *tool));
    append_result(&page, *tool, &described);
  }
  text_append(&page, "\n## Commands that only the command line has\n");
  for (const Command *const *command = commands_all(); *command; command++)
    append_section(&page, &(*command)->usage, "");
  return page.data;
}

static void list_results(Json *tools) {
  for (const Tool *const *tool = tools_all(); *tool; tool++) {
    Json *entry = json_push_object(tools);
    json_set_string(entry, "name", (*tool)->name);
    json_set(entry, "schema", result_schema(json_arena(tools), *tool));
  }
}

// One definition to a line: still JSON, with no space spent on indentation.
static void view(Screen *screen, const Json *result) {
  Arena *arena = screen->text.arena;
  Strings lines = {0};
  JSON_EACH (definition, json_get(result, "tools"))
    LIST_PUSH(arena, lines, json_print(arena, definition));
  if (lines.count) text_printf(&screen->text, "[\n%s\n]\n", str_join(arena, lines, ",\n"));
  if (!lines.count) text_append(&screen->text, json_get_text(result, "text"));
}

static int run(const Invocation *invocation, const Json *args) {
  Arena *arena = invocation->arena;
  const char *format = json_get(args, "format") ? json_get_text(args, "format") : "mcp";
  const int dialect = strings_find(strings_of(DIALECT_NAMES), format);
  Json *result = json_object(arena);
  if (str_equal(format, "results")) {
    list_results(json_set_array(result, "tools"));
  } else if (dialect < 0) {
    json_set_string(result, "text",
                    str_equal(format, "man") ? manual_page(arena) : reference_page(arena));
  } else {
    json_set(result, "tools", tool_definitions(arena, (Dialect)dialect, AGENT_EFFECTS));
    json_set_string(result, "instructions", AGENT_INSTRUCTIONS);
  }
  return command_answer(invocation, result, view);
}

static const char *const FORMATS[] = {"mcp",      "openai", "anthropic", "results",
                                      "markdown", "man",    NULL};

static const Arg ARGS[] = {
    {"format", ARG_STRING, 0,
     "For a model's API (default: mcp), the results' schemas, or the reference as a page", FORMATS},
    {0},
};

const Command TOOLS_COMMAND = {
    {.name = "tools", .summary = "Print the tools' definitions", .args = ARGS},
    run,
};
