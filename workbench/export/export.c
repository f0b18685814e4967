// Filling the templates beside this file, in which `$word` stands for a generated part.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/install.h"
#include "base/show.h"
#include "export/writer.h"
#include "lab/covers.h"

EMBED_TEXT(API_TEMPLATE, "export/api.h.in");
EMBED_TEXT(SOURCE_TEMPLATE, "export/source.c.in");
EMBED_TEXT(VALUES_TEMPLATE, "export/values.c.in");
EMBED_TEXT(LAUNCH_TEMPLATE, "export/launch.c.in");
EMBED_TEXT(RANKS_TEMPLATE, "export/ranks.c.in");
EMBED_TEXT(NETWORK_TEMPLATE, "export/network.c.in");
EMBED_TEXT(RANK_MEMBERS_TEMPLATE, "export/ranks.h.in");
EMBED_TEXT(PREPARE_TEMPLATE, "export/prepare.c.in");
EMBED_TEXT(PREPARE_DECLARATION_TEMPLATE, "export/prepare.h.in");
EMBED_TEXT(PREPARED_MEMBER_TEMPLATE, "export/prepared.h.in");
EMBED_TEXT(STAGE_HEADER, "program/stage.h");
EMBED_TEXT(ENQUEUE_HEADER, "exec/cuda/enqueue.h");

const char *template_fill(const char *template, const Json *parts) {
  Text text = text_open(json_arena(parts));
  for (const char *mark; (mark = strchr(template, '$'));) {
    text_append_bytes(&text, template, (size_t)(mark - template));
    template = mark + 1;
    JSON_EACH (part, parts) {
      if (!str_starts(mark + 1, json_key(part))) continue;
      text_append(&text, json_text(part));
      template += strlen(json_key(part));
      break;
    }
  }
  text_append(&text, template);
  return text.data;
}

// A header of kwb's as a part of another file: all that follows its includes.
static const char *header_body(const char *header) {
  for (const char *next; (next = strstr(header, "\n#include "));) header = strchr(next + 1, '\n');
  return header + strspn(header, "\n");
}

static const char *variant_title(Arena *arena, const Request *request) {
  const char *tiling =
      show_pairs(arena, tiling_to_json(arena, request->plan, &request->tiling), ",");
  return str_trim(arena, str_format(arena, "%s %s", request->plan->name, tiling));
}

static const char *describe_standing(Arena *arena, const Variant *variant) {
  const Run *run = variant->tuned ? variant->tuned : variant->passed;
  if (!run) return "NOT CHECKED on this kind of GPU";
  return str_format(arena, "%s on %s (run %.12s)",
                    variant->tuned ? show_time(arena, run->time_us) : "passed", run->device,
                    run->id);
}

static const char *write_about(Arena *arena, Variants variants) {
  const Request *first = &variants.items[0].build.form.request;
  const Op *op = first->plan->op;
  Text text = text_open(arena);
  if (json_get_text(op->json, "summary"))
    text_printf(&text, "// %s\n//\n", spell_comment(arena, json_get_text(op->json, "summary")));
  text_printf(&text, "// The op %s for %s (%s), in these variants:", op->name,
              spell_comment(arena, first->target->name), spell_comment(arena, first->target->arch));
  EACH (variant, variants) {
    const Request *request = &variant->build.form.request;
    const Json *params = params_to_json(arena, op->params, &request->params);
    Strings dynamic = {0};
    EACH (named, request->plan->blueprint.dynamic) LIST_PUSH(arena, dynamic, named->name);
    text_printf(&text, "\n//   %s: %s", spell_comment(arena, show_pairs(arena, params, " ")),
                spell_comment(arena, describe_standing(arena, variant)));
    text_printf(&text, "\n//     %s", spell_comment(arena, variant_title(arena, request)));
    JSON_EACH (covers, dynamic.count ? variant->covers : NULL)
      text_printf(&text, "\n//     takes %s", spell_comment(arena, covers_text(arena, covers)));
    if (dynamic.count && !json_count(variant->covers))
      text_printf(&text, "\n//     also takes other %s", str_join(arena, dynamic, ", "));
  }
  return text.data;
}

static const char *write_param_members(Arena *arena, const Op *op) {
  static const char *const TYPES[] = {
      [PARAM_INT] = "int64_t ",
      [PARAM_FLOAT] = "double ",
      [PARAM_BOOL] = "bool ",
      [PARAM_ENUM] = "const char *",
      [PARAM_DTYPE] = "const char *",
      [PARAM_LAYOUT] = "const char *",
      [PARAM_LIST] = "struct { const int64_t *items; size_t count; } ",
  };
  Text text = text_open(arena);
  EACH (param, op->params) {
    const char *summary = spell_comment(arena, json_get_text(param->json, "summary"));
    text_printf(&text, "  %s%s;%s%s\n", TYPES[param->type], spell_member(arena, param->name),
                *summary ? "  // " : "", summary);
  }
  return op->params.count ? text.data : "  char unused;  // the op has no params\n";
}

static const char *write_tensor_members(Arena *arena, const Op *op) {
  Text text = text_open(arena);
  JSON_EACH (tensor, json_get(op->json, "tensors")) {
    Text about = text_open(arena);
    text_printf(&about, "%s: %s", json_get_text(tensor, "role"), json_get_text(tensor, "dtype"));
    JSON_EACH (size, json_get(tensor, "shape"))
      text_printf(&about, "[%s]", json_display(arena, size));
    if (json_get(tensor, "layout"))
      text_printf(&about, ", with the strides %s", json_print(arena, json_get(tensor, "layout")));
    if (json_get(tensor, "when"))
      text_printf(&about, ", when %s", json_display(arena, json_get(tensor, "when")));
    text_printf(&text, "  %svoid *%s;  // %s\n",
                str_equal(json_get_text(tensor, "role"), "in") ? "const " : "",
                spell_member(arena, json_key(tensor)), spell_comment(arena, about.data));
  }
  return text.data;
}

static const char *write_param_values(Arena *arena, const Request *request) {
  const ParamList params = request->plan->op->params;
  Strings members = {0};
  for (size_t i = 0; i < params.count; i++) {
    const Value value = request->params.values[i];
    const char *text = value_is_int(value) ? spell_integer(arena, value.integer) : NULL;
    if (value.kind == VALUE_FLOAT) text = spell_real(arena, value.real);
    if (is_spelled_as_text(value)) text = spell_string(arena, value_text(arena, value));
    if (value.kind == VALUE_LIST) text = str_format(arena, "{%s}", spell_list(arena, value));
    LIST_PUSH(arena, members,
              str_format(arena, ".%s = %s", spell_member(arena, params.items[i].name), text));
  }
  return members.count ? str_join(arena, members, ", ") : "0";
}

// Shapes that were tuned to the same program share its function.
static void write_variants(Exporter *exporter, Variants variants, Json *parts) {
  Arena *arena = exporter->arena;
  Strings bodies = {0};
  Text binders = text_open(arena);
  Text rows = text_open(arena);
  EACH (variant, variants) {
    const Request *request = &variant->build.form.request;
    const char *title = variant_title(arena, request);
    const char *body = binder_write(exporter, variant);
    if (!strings_contain(bodies, body)) {
      text_separate(&binders, "\n");
      text_printf(&binders,
                  "// %s\nstatic int bind_%zu(const %s_params *params, %s_needs *needs, "
                  "Call *call) {\n%s}\n",
                  spell_comment(arena, title), bodies.count, exporter->name, exporter->name, body);
      LIST_PUSH(arena, bodies, body);
    }
    text_printf(&rows, "    {%s,\n     bind_%d, {%s}},\n", spell_string(arena, title),
                strings_find(bodies, body), write_param_values(arena, request));
  }
  json_set_string(parts, "binders", binders.data);
  json_set_string(parts, "variants", rows.data);
}

static const char *write_distance(Arena *arena, const Op *op) {
  Strings factors = {0};
  EACH (param, op->params) {
    if (param->type != PARAM_INT && param->type != PARAM_LIST) continue;
    const char *size = param->type == PARAM_LIST ? "fn_sum" : "";
    LIST_PUSH(arena, factors,
              str_format(arena, "ratio(%s(%s).real, %s(%s).real)", size,
                         formula_param(arena, "a", param), size, formula_param(arena, "b", param)));
  }
  if (!factors.count) return "  (void)a;\n  (void)b;\n  return 1;\n";
  return str_format(arena, "  return %s;\n", str_join(arena, factors, " *\n         "));
}

static const char *write_functions(const Exporter *exporter) {
  Text text = text_open(exporter->arena);
  EACH (function, exporter->functions) {
    text_printf(&text, "    {%d, %s, %" PRId64 ", %" PRId64 "},\n", function->image,
                spell_string(exporter->arena, function->symbol), function->smem_bytes,
                function->cluster_blocks);
  }
  return text.data;
}

void image_write(const Image *image, size_t number, Text *text) {
  enum { WORDS_PER_LINE = 6 };
  const Bytes cubin = image->cubin;
  text_printf(text, "// By %s.\nstatic const uint64_t IMAGE_%zu[] = {",
              spell_comment(text->arena, image->toolchain), number);
  for (size_t at = 0; at < cubin.size; at += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, cubin.data + at, MIN_OF(sizeof word, cubin.size - at));
    text_printf(text, "%s%#" PRIx64 ",", at / sizeof word % WORDS_PER_LINE ? "" : "\n", word);
  }
  text_append(text, "\n};\n\n");
}

static const char *write_images(const Exporter *exporter) {
  Text text = text_open(exporter->arena);
  Strings names = {0};
  text_append(&text, "// ---- The binaries. ----\n\n");
  EACH (image, exporter->images) {
    image_write(*image, names.count, &text);
    LIST_PUSH(exporter->arena, names, str_format(exporter->arena, "IMAGE_%zu", names.count));
  }
  text_printf(&text,
              "static const void *image_data(int image) {\n"
              "  static const void *const IMAGES[IMAGE_COUNT] = {%s};\n  return IMAGES[image];\n}",
              str_join(exporter->arena, names, ", "));
  return text.data;
}

// A grid that is sized by the SM count may need all its blocks to be resident at once.
static int64_t least_sms(Variants variants) {
  EACH (variant, variants) {
    const Request *request = &variant->build.form.request;
    if (cells_find(request->plan->facts, "sms") != NO_CELL) return request->target->sms;
  }
  return 1;
}

// Each is empty unless some variant needs it.
static void write_optional_parts(const Exporter *exporter, Json *parts) {
  const struct {
    const char *name;
    bool is_needed;
    const char *template;
  } optional[] = {
      {"tag", exporter->has_ranks, "$name_tensors "},
      {"rank_members", exporter->has_ranks, RANK_MEMBERS_TEMPLATE},
      {"ranks", exporter->has_ranks, RANKS_TEMPLATE},
      {"network_need", exporter->has_nodes, "  size_t network_bytes;  // for kwb_network_open\n"},
      {"network_function", exporter->has_nodes, NETWORK_TEMPLATE},
      {"prepare_function", exporter->prepares, PREPARE_TEMPLATE},
      {"prepare_declaration", exporter->prepares, PREPARE_DECLARATION_TEMPLATE},
      {"prepared_member", exporter->prepares, PREPARED_MEMBER_TEMPLATE},
      {"prepared_needs", exporter->prepares,
       "  size_t prepared_bytes;\n"
       "  uint64_t prepared_form;  // 0 if the variant prepares nothing\n"},
  };
  for (size_t i = 0; i < COUNT_OF(optional); i++) {
    const char *template = optional[i].is_needed ? optional[i].template : "";
    json_set_string(parts, optional[i].name, template_fill(template, parts));
  }
}

// All but `banner`, `interface` and `images`. NULL on failure.
static Json *write_parts(Arena *arena, const char *name, Variants variants, Exporter *exporter,
                         Error *error) {
  const Op *op = variants.items[0].build.form.request.plan->op;
  char *upper_name = str_copy(arena, name);
  for (char *c = upper_name; *c; c++) *c = (char)toupper((unsigned char)*c);
  *exporter = (Exporter){.arena = arena, .name = name, .upper_name = upper_name, .error = error};
  Json *parts = json_object(arena);
  write_variants(exporter, variants, parts);
  if (exporter->failed) return NULL;
  if (!exporter->functions.count) {
    error_set(error, ERROR_BAD_INPUT,
              "no stage runs at these params, so there is nothing to export");
    return HINT_NULL(error, "choose other params");
  }

  json_set_string(parts, "name", name);
  json_set_string(parts, "NAME", upper_name);
  unsigned alignment = 0;
  EACH (variant, variants) alignment = MAX_OF(alignment, routine_alignment(variant->build.routine));
  json_set_format(parts, "alignment", "%u", alignment);
  json_set_string(parts, "about", write_about(arena, variants));
  json_set_string(parts, "params", write_param_members(arena, op));
  json_set_string(parts, "tensors", write_tensor_members(arena, op));
  json_set_format(parts, "counts",
                  "enum { IMAGE_COUNT = %zu, FUNCTION_COUNT = %zu, LANE_COUNT = %d, "
                  "STAGE_COUNT = %d, LEAST_SMS = %" PRId64 " };\n",
                  exporter->images.count, exporter->functions.count, exporter->lane_count,
                  exporter->stage_count, least_sms(variants));
  json_set_string(parts, "values", VALUES_TEMPLATE);
  json_set_format(parts, "shared", "%s\n%s", header_body(STAGE_HEADER),
                  header_body(ENQUEUE_HEADER));
  json_set_string(parts, "launch", template_fill(LAUNCH_TEMPLATE, parts));
  write_optional_parts(exporter, parts);
  json_set_string(parts, "distance", write_distance(arena, op));
  json_set_string(parts, "functions", write_functions(exporter));
  return parts;
}

bool export_write(Arena *arena, const char *name, Variants variants, Export *files, Error *error) {
  Exporter exporter;
  Json *parts = write_parts(arena, name, variants, &exporter, error);
  if (!parts) return false;
  json_set_string(parts, "banner",
                  EXPORT_MARK " (kwb " KWB_VERSION "). The next export replaces it.");
  json_set_format(parts, "interface", "#include \"%s.h\"", name);
  json_set_string(parts, "images", write_images(&exporter));
  *files = (Export){template_fill(API_TEMPLATE, parts), template_fill(SOURCE_TEMPLATE, parts)};
  return true;
}

bool export_write_solution(Arena *arena, Variants variants, SolutionCode *code, Error *error) {
  Exporter exporter;
  Json *parts = write_parts(arena, "solution", variants, &exporter, error);
  if (!parts) return false;
  if (exporter.prepares) {
    error_set(
        error, ERROR_BAD_INPUT,
        "a benchmark may pass new weights with each call, so a solution cannot have `prepare`");
    return HINT(error, "move those stages into the plan's `stages`, or name another plan");
  }
  *code = (SolutionCode){0};
  json_set_string(parts, "banner", "//");
  json_set_string(parts, "interface", template_fill(API_TEMPLATE, parts));
  json_set_string(parts, "images", solution_write(&exporter, variants, &code->has_binaries));
  code->text = template_fill(SOURCE_TEMPLATE, parts);
  return true;
}
