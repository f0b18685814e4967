#include "front/agent/briefing.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "render/devlog.h"
#include "workspace/names.h"

enum { MOST_DEVLOGS = 3, MOST_ENTRIES = 5, LONGEST_SUMMARY = 200, LONGEST_ARGUMENTS = 200 };

// How a briefing's bytes are shared out.
static const double HANDOVER_SHARE = 0.25, DEVLOGS_SHARE = 0.4, VERSIONS_SHARE = 0.15,
                    BOARDS_SHARE = 0.12, CALLS_SHARE = 0.08;

static void add_part(Text *briefing, const char *heading, const char *text, double most_bytes) {
  if (!*text || most_bytes < 1) return;
  text_printf(briefing, "\n\n%s\n%s", heading, str_clip(briefing->arena, text, (size_t)most_bytes));
}

// The last lines that fit, and always the very last.
static void add_last_lines(Text *briefing, const char *heading, Strings lines, double most_bytes) {
  if (!lines.count) return;
  size_t first = lines.count;
  size_t bytes = 0;
  while (first > 0) {
    bytes += strlen(lines.items[first - 1]) + 1;
    if ((double)bytes > most_bytes && first < lines.count) break;
    first--;
  }
  const Strings last = {lines.items + first, lines.count - first, 0};
  add_part(briefing, heading, str_join(briefing->arena, last, "\n"), most_bytes);
}

static const char *list_best(Arena *arena, const Json *history) {
  Strings lines = {0};
  JSON_EACH (board, json_get(history, "leaderboards")) {
    const Json *entries = json_get(board, "entries");
    for (size_t i = 0; i < MIN_OF(json_count(entries), MOST_ENTRIES); i++) {
      const Json *entry = json_at(entries, i);
      const double time_us = json_get_number(entry, "time_us");
      LIST_PUSH(arena, lines,
                str_format(arena, "- %s on %s: %s%s, with %s", json_get_text(entry, "plan"),
                           json_get_text(board, "device"),
                           isnan(time_us) ? "passed, not timed" : show_time(arena, time_us),
                           json_get_bool(entry, "current") ? "" : " (outdated)",
                           json_print(arena, json_get(entry, "tiling"))));
    }
  }
  return str_join(arena, lines, "\n");
}

static Strings list_versions(Arena *arena, const Json *history) {
  Strings lines = {0};
  JSON_EACH (version, json_get(history, "lineage")) {
    const char *verdict = json_get_text(version, "verdict");
    const char *summary = json_get_text(version, "summary");
    LIST_PUSH(arena, lines,
              str_format(arena, "- %s (%s) %s", json_get_text(version, "plan"),
                         verdict ? verdict : "not checked",
                         str_clip(arena, summary ? summary : "", LONGEST_SUMMARY)));
  }
  return lines;
}

static void add_history(Text *briefing, const Agent *agent, double bytes) {
  Arena *arena = briefing->arena;
  const Context context = {agent->lab, arena, agent->watch, AGENT_EFFECTS};
  Json *args = json_object(arena);
  json_set_string(args, "plan", agent->op);
  json_set(args, "params", json_get(agent->transcript.json, "params"));
  Error unreadable;
  const Json *history = tool_run(&context, tools_find("history", &unreadable), args, &unreadable);
  add_part(briefing, "The best stored results:", list_best(arena, history), bytes * BOARDS_SHARE);
  add_last_lines(briefing, "Versions:", list_versions(arena, history), bytes * VERSIONS_SHARE);
}

typedef struct {
  const char *path;
  double changed_at;
} Devlog;

typedef LIST(Devlog) Devlogs;

static int newest_first(const void *left, const void *right) {
  return ORDER_OF(((const Devlog *)right)->changed_at, ((const Devlog *)left)->changed_at);
}

// Those of the op that the workspace itself has, and not the shipped ones.
static Devlogs find_devlogs(Arena *arena, const Workspace *workspace, const char *op) {
  const Strings plans = op_plans(arena, workspace, op);
  Strings paths = {0};
  Devlogs devlogs = {0};
  EACH (plan, plans) {
    const char *path = devlog_path(arena, *plan);
    struct stat status;
    if (!strings_add(arena, &paths, path) || stat(path_join(arena, workspace->root, path), &status))
      continue;
    const double changed_at = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
    LIST_PUSH(arena, devlogs, (Devlog){path, changed_at});
  }
  LIST_SORT(devlogs, newest_first);
  devlogs.count = MIN_OF(devlogs.count, MOST_DEVLOGS);
  return devlogs;
}

// The tables would only repeat the store.
static Strings prose_lines(Arena *arena, const char *devlog) {
  const Strings lines = str_split(arena, devlog, '\n');
  Strings prose = {0};
  EACH (line, lines) {
    if (**line && **line != '|' && !str_starts(*line, "<!--")) LIST_PUSH(arena, prose, *line);
  }
  return prose;
}

static void add_devlogs(Text *briefing, const Agent *agent, double bytes) {
  Arena *arena = briefing->arena;
  const Workspace *workspace = &agent->lab->workspace;
  const Devlogs devlogs = find_devlogs(arena, workspace, agent->op);
  EACH (devlog, devlogs) {
    Error unreadable;
    const char *text = workspace_read(arena, workspace, devlog->path, &unreadable);
    if (!text) continue;
    add_last_lines(briefing, str_format(arena, "The end of %s:", devlog->path),
                   prose_lines(arena, text), bytes * DEVLOGS_SHARE / (double)devlogs.count);
  }
}

static void add_last_steps(Text *briefing, const Agent *agent, double bytes) {
  Arena *arena = briefing->arena;
  const char *handover = "";
  Strings lines = {0};
  JSON_EACH (message, agent->transcript.messages) {
    if (!message_is_from_model(message)) continue;
    const char *words = message_text(arena, message);
    if (*words) handover = words;
    const ToolCalls calls = agent->endpoint.api->calls_of(arena, message);
    EACH (call, calls) {
      const char *arguments = json_display(arena, call->arguments);
      LIST_PUSH(arena, lines,
                str_format(arena, "- %.64s %s", call->name ? call->name : "",
                           str_clip(arena, arguments, LONGEST_ARGUMENTS)));
    }
  }
  add_last_lines(briefing, "Your last calls:", lines, bytes * CALLS_SHARE);
  add_part(briefing, "Your last words:", handover, bytes * HANDOVER_SHARE);
}

const char *briefing_write(const Agent *agent, Arena *arena, size_t most_bytes) {
  Text briefing = text_open(arena);
  text_append(&briefing,
              "You have been working on this, and your conversation so far had to be set aside. "
              "Every plan, result and devlog is kept. `history` and `show` open them. Go on from "
              "where you were, and do not repeat what has been tried.");
  add_history(&briefing, agent, (double)most_bytes);
  add_devlogs(&briefing, agent, (double)most_bytes);
  add_last_steps(&briefing, agent, (double)most_bytes);
  return briefing.data;
}
