// Stages in the languages that are compiled from Python. Such a compiler must be told what each
// argument is, and decides parts of the launch and of the kernel's parameter list for itself.
#include "plan/link.h"

Language link_language(Frame *frame) {
  const char *names[LANGUAGE_COUNT + 1] = {0};
  for (int i = 0; i < LANGUAGE_COUNT; i++) names[i] = LANGUAGES[i].name;
  Linker *linker = frame->linker;
  const int choice = link_choice(frame, json_get(frame->json, "language"), names, LANGUAGE_CUDA);
  if (language_is_python((Language)choice) && linker->workspace->refuses_python) {
    error_set(linker->error, ERROR_DENIED,
              "a %s source is Python, and compiling it runs it with the user's rights",
              names[choice]);
    error_hint(linker->error, "write the kernel in CUDA, or ask the user to start this server or "
                              "agent with --allow-python");
    link_ok(frame, false);
  }
  return (Language)choice;
}

// A cell that nothing else reads, so that the compiler's decision can take its place.
static CellId replaceable(Frame *frame, const Json *at, CellId first_guess) {
  return link_formula(frame, at, WANT_INT, "guess", LOCALS({"guess", first_guess}));
}

static void add_argument(Frame *frame, const Json *at, StageForm *stage, ArgumentForm argument) {
  Linker *linker = frame->linker;
  if (link_room(frame, at, (size_t)linker->argument_count++, MAX_ARGUMENTS, "arguments"))
    LIST_PUSH(linker->arena, stage->arguments, argument);
}

static void add_geometry(Frame *frame, const Json *at, StageForm *stage, const Operand *operand) {
  for (int i = 0; i < 2 * operand->rank; i++) {
    const CellId cell = i < operand->rank ? operand->shape[i] : operand->strides[i - operand->rank];
    add_argument(frame, at, stage, (ArgumentForm){.kind = ARGUMENT_INT, .value = cell});
  }
}

static Operand tensor_operand(Frame *frame, const Json *json, ArgumentForm argument) {
  const Json *name = json_get(json, "tensor") ? json_get(json, "tensor") : json;
  const View *view = json_text(name) ? link_view(frame, name) : NULL;
  Operand operand = {.kind = ARGUMENT_BUFFER, .value = CELL_ZERO};
  if (argument.kind == ARGUMENT_BUFFER) operand.value = argument.value;
  operand.dtype = view ? view->form.dtype : link_constant(frame, json, value_string("u8"));
  operand.rank = view ? view->form.rank : 0;
  for (int i = 0; i < operand.rank; i++) {
    operand.shape[i] = view->form.shape[i];
    operand.strides[i] = view->form.strides[i];
  }
  return operand;
}

// Triton chooses the swizzle, and may split the box, so each use gets a map of its own.
static Operand map_operand(Frame *frame, const Json *json, ArgumentForm *argument) {
  Linker *linker = frame->linker;
  Blueprint *blueprint = &linker->plan->blueprint;
  MapForm map = blueprint->maps.items[argument->index];
  Operand operand = {.kind = ARGUMENT_MAP, .dtype = map.dtype, .rank = map.rank};
  bool plain = !map.im2col;
  for (int i = 0; plain && i < map.rank; i++) {
    operand.shape[i] = map.shape[i];
    operand.strides[i] = map.strides[i];
    plain = map.steps[i] == CELL_ONE && !link_is_dynamic(frame, map.box[i]);
    operand.box[i] = map.box[i];
    map.box[i] = replaceable(frame, json, map.box[i]);
  }
  if (!plain || map.swizzle != CELL_ZERO) {
    link_fail(frame, json,
              "give it a `box` that is not dynamic, and no `swizzle`, `steps` or `im2col`",
              "the map `%s` cannot be a Triton tensor descriptor", map.name);
  }
  map.swizzle = replaceable(frame, json, CELL_ZERO);
  if (!link_room(frame, json, blueprint->maps.count, MAX_MAPS, "tensor maps")) return operand;
  operand.map = argument->index = (int)blueprint->maps.count;
  LIST_PUSH(linker->arena, blueprint->maps, map);
  return operand;
}

// cuTile takes an array as its pointer, sizes and strides, and Triton a descriptor likewise.
static void link_operands(Frame *frame, Language language, const Json *args, StageForm *stage) {
  const bool triton = language == LANGUAGE_TRITON;
  const bool cutile = language == LANGUAGE_CUTILE;
  const ArgumentForm *given = stage->arguments.items;
  frame->linker->argument_count -= (int)stage->arguments.count;
  stage->arguments.items = NULL;
  stage->arguments.count = stage->arguments.capacity = 0;
  JSON_EACH (json, args) {
    if (frame->linker->failed) return;
    ArgumentForm argument = *given++;
    const bool is_pointer = argument.kind == ARGUMENT_BUFFER || argument.kind == ARGUMENT_NULL;
    Operand operand = {.kind = ARGUMENT_INT, .value = argument.value, .dtype = CELL_NULL};
    if (argument.kind == ARGUMENT_STRUCT || (argument.kind == ARGUMENT_MAP && !triton) ||
        (cutile && is_pointer && !json_text(json))) {
      link_fail(frame, json, "`kwb show languages` lists what each language takes",
                "a %s kernel cannot take this argument", LANGUAGES[language].name);
    } else if (argument.kind == ARGUMENT_MAP) {
      operand = map_operand(frame, json, &argument);
    } else if (is_pointer) {
      operand = tensor_operand(frame, json, argument);
    } else if (argument.typed) {
      operand.dtype = link_constant(frame, json, value_string(dtype_name(argument.dtype)));
    }
    LIST_PUSH(frame->linker->arena, stage->operands, operand);
    add_argument(frame, json, stage, argument);
    if (cutile || operand.kind == ARGUMENT_MAP) add_geometry(frame, json, stage, &operand);
  }
  // Triton ends every kernel with two pointers to scratch of its own, which ours do not use.
  for (int i = 0; triton && i < 2; i++)
    add_argument(frame, args, stage, (ArgumentForm){.kind = ARGUMENT_NULL});
}

// A plan's grid counts Triton's programs, each of which is a cluster of `num_ctas` blocks.
static void spread_programs(Frame *frame, const Json *at, StageForm *stage) {
  EACH (name, frame->names) {
    if (!str_equal(name->name, "num_ctas")) continue;
    stage->cluster[0] = link_formula(frame, at, WANT_INT, "ctas == null ? 1 : ctas",
                                     LOCALS({"ctas", link_name(frame, name)}));
  }
  stage->grid[0] = link_formula(frame, at, WANT_INT, "programs * ctas",
                                LOCALS({"programs", stage->grid[0]}, {"ctas", stage->cluster[0]}));
}

void link_language_launch(Frame *frame, const Json *json, StageForm *stage) {
  static const char *const DECIDED[] = {"block", "smem", "cluster"};
  Language language = link_language(frame);
  const bool by_tiles = LANGUAGES[language].decides_block;
  if (!by_tiles && !json_get(json, "block"))
    link_fail(frame, json, "add it", "the key `block` is missing");
  for (size_t i = 0; by_tiles && i < COUNT_OF(DECIDED); i++) {
    if (!json_get(json, DECIDED[i])) continue;
    link_fail(frame, json_get(json, DECIDED[i]),
              "leave it out; tiling fields such as `num_warps` and `num_ctas` are hints for it",
              "in %s the compiler decides `%s`", LANGUAGES[language].name, DECIDED[i]);
  }
  for (int axis = 0; axis < 3 && language == LANGUAGE_CUTE; axis++) {
    if (!link_is_dynamic(frame, stage->block[axis]) &&
        !link_is_dynamic(frame, stage->cluster[axis]))
      continue;
    link_fail(frame, json, "take the param out of `dynamic`",
              "in cute `block` and `cluster` are compiled in, so they cannot be dynamic");
  }
  if (language != LANGUAGE_TRITON) return;
  stage->block[0] = replaceable(frame, json, CELL_ONE);
  stage->smem = replaceable(frame, json, CELL_ZERO);
  spread_programs(frame, json, stage);
}

void link_language_arguments(Frame *frame, const Json *args, StageForm *stage) {
  Language language = link_language(frame);
  if (!language_is_python(language)) return;
  if (frame->linker->plan->blueprint.has_ranks)
    link_fail(frame, args, "write it in CUDA", "a plan with `ranks` cannot be in %s",
              LANGUAGES[language].name);
  if (!frame->linker->failed) link_operands(frame, language, args, stage);
}
