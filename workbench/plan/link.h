// Linking: from the JSON of an op and a plan to the cells, rules and forms of a blueprint.
// This header is private to plan/.
//
// The first error sticks. After it every function here does nothing and returns a harmless value,
// so callers need not check each step.
#pragma once

#include "base/schema.h"
#include "plan/plan.h"

// Every sheet starts with these.
enum { CELL_NULL, CELL_TRUE, CELL_FALSE, CELL_ZERO, CELL_ONE };

typedef enum { PURPOSE_ANSWER, PURPOSE_SETUP, PURPOSE_REFERENCE, PURPOSE_VERIFY } Purpose;

typedef struct {
  Arena *arena;
  const Workspace *workspace;
  Plan *plan;
  Purpose purpose;
  Hash hash;
  int nesting;  // of definitions that wait for one another
  int argument_count;
  int fill_count;
  uint32_t preparing;  // the stages of `prepare` so far, of all plans
  bool failed;
  Error *error;
} Linker;

typedef struct {
  const char *name;
  const Json *definition;
  CellId cell;  // NO_CELL until something asks for it
  bool linking;
  bool may_be_hidden;  // an op can gain lets and features without breaking a plan that has the name
  bool inherited;      // through `extends`
  bool used;           // something has asked for it
  bool is_model_term;
  bool is_constant;  // of the model
  bool is_field;     // of the tiling
  int field;         // its position there
} Name;

// A buffer as one plan sees it. A stage that is another plan has its own shape for it.
typedef struct {
  int buffer;  // -1 for an absent tensor that was bound to nothing
  BufferForm form;
} View;

// The names of one plan. A stage that is another plan gets a frame of its own.
typedef struct {
  Linker *linker;
  const Op *op;
  const Json *json;
  DefinitionFiles bases;
  LIST(Draft) inherited_files;  // of the bases, and of their ops where those differ
  const char *prefix;           // "" or "id."
  CellId active;
  int depth;
  bool sees_target;
  LIST(int) units;  // none until a stage names a kernel
  Strings kernels;
  LIST(Name) names;
  LIST(View) views;
  NamedCells maps;  // with the map's index in place of a cell
} Frame;

// The names that a generated formula may use.
#define LOCALS(...) ((const NamedCell[]){__VA_ARGS__, {0}})

// link_names.c
// Records a failure of a call that has filled the linker's error.
bool link_ok(Frame *frame, bool ok);
bool link_shape(Frame *frame, const Json *object, const Key *keys);
int link_choice(Frame *frame, const Json *json, const char *const *choices, int otherwise);
void link_fail(Frame *frame, const Json *at, const char *hint, const char *format, ...)
    PRINTF_LIKE(4);
void link_unknown(Frame *frame, const Json *at, const char *what, const char *name, Strings known);
bool link_room(Frame *frame, const Json *at, size_t used, size_t limit, const char *what);
bool link_identifier(Frame *frame, const Json *member);

CellId link_cell(Frame *frame, const Json *at, Cell cell);
CellId link_constant(Frame *frame, const Json *at, Value value);
const Expr *link_parse(Frame *frame, const Json *json);
CellId link_expression(Frame *frame, const Json *json, Want want);
CellId link_member(Frame *frame, const Json *object, const char *key, Want want, CellId otherwise);
CellId link_formula(Frame *frame, const Json *at, Want want, const char *text,
                    const NamedCell *locals);
CellId link_both(Frame *frame, const Json *at, CellId a, CellId b);
CellId link_dtype(Frame *frame, const Json *json);
bool link_is_dynamic(const Frame *frame, CellId cell);

// Links a list of `fewest` to `most` integer expressions, and returns how many there were.
int link_integers(Frame *frame, const Json *array, int fewest, int most, CellId *cells);

void link_declare(Frame *frame, const Json *member, Name name);  // `member` names and defines it
CellId link_name(Frame *frame, Name *name);
void link_all_names(Frame *frame);  // except the inherited ones

// link_rules.c
void link_requirements(Frame *frame, const Json *array, RuleOwner owner);
void link_limit(Frame *frame, const Json *at, RuleOwner owner, CellId when, const char *that,
                const char *why, const NamedCell *locals);
void link_architectures(Frame *frame, const Json *array);
void link_stage_limits(Frame *frame, const Json *at, const StageForm *stage);

// link_inherited.c
bool link_is_inherited(const Frame *frame, const Json *term);
// Follows the plan's own names. Of a base's op, it declares the features and lets that are lacking.
void link_bases(Frame *frame);
// Links an inherited name that may well be unused. False, and nothing has changed, if it cannot be.
bool link_try_inherited(Frame *frame, Name *name);
// If linking failed in a term of a base, this adds which plan inherits it, and what that can do.
void link_explain_inherited_failure(const Frame *frame);

// link_constants.c
void link_declare_constants(Frame *frame);
// Follows all other linking, and fills the plan's `constants`.
void link_find_fittable(Frame *frame, PlanDefinition definition);

// link_tiling.c
// `pinned` holds the parent's values for some of the fields.
void link_declare_fields(Frame *frame, NamedCells pinned);
CellId link_field(Frame *frame, const Name *name);

// link_tensors.c
void link_tensors(Frame *frame, RuleOwner owner);
void link_any_alignment(Frame *frame);
void link_scratch(Frame *frame);
void link_prepared_tensors(Frame *frame, const Json *tensors);
const View *link_byte_scratch(Frame *frame, const Json *at, const char *name, int64_t bytes);
CellId link_span(Frame *frame, const Json *at, int rank, const CellId *shape,
                 const CellId *strides);
void link_strides(Frame *frame, const Json *at, const Json *given, int rank, const CellId *shape,
                  CellId *strides);
Strings link_view_names(const Frame *frame);

// NULL if nothing has this name. In an op's own pipelines "y.bound" and the like come into being.
const View *link_find_view(Frame *frame, const Json *at, const char *name);
const View *link_view(Frame *frame, const Json *name);  // the same, but it must exist

// link_maps.c
void link_maps(Frame *frame);

// link_language.c
Language link_language(Frame *frame);
// These adapt a stage to its language, before its limits are linked and after its arguments are.
void link_language_launch(Frame *frame, const Json *json, StageForm *stage);
void link_language_arguments(Frame *frame, const Json *args, StageForm *stage);

// link_arguments.c
// The tensor or scratch that an argument names, or NULL if it is anything else.
const View *link_argument_view(Frame *frame, const Json *json);
void link_arguments(Frame *frame, const Json *array, StageForm *stage);

// link_ranks.c
// Follows `link_op`. From then on, the frame of a plan with `ranks` sees one slice of each tensor.
void link_ranks(Frame *frame);
// Appends an argument that only plans with ranks have. False if `json` is no such.
bool link_rank_argument(Frame *frame, const Json *json, StageForm *stage);
// Appends the head of a struct, whose members the caller must then append.
bool link_room_for_members(Frame *frame, const Json *at, int members, StageForm *stage);

// link_nodes.c
void link_nodes(Frame *frame);  // once the ranks are linked
void link_network_argument(Frame *frame, const Json *json, StageForm *stage);

// link_stages.c
// Returns the set of all stages that come before whatever follows these.
uint32_t link_stages(Frame *frame, const Json *array, CellId active, uint32_t after);
uint32_t link_kernel_stage(Frame *frame, const Json *json, CellId active, uint32_t after);
// Such a name goes into a line of generated C++. It may be a template's instance, or a cast that
// picks one of several overloads.
bool link_is_cpp_name(const char *name);

// link_prepare.c
void link_declare_prepared(Frame *frame);  // its tensors, which the plan's maps and stages use
void link_prepare(const Frame *of_plan);   // its stages, which follow the plan's own

// link_symbols.c
// Returns `after` with the stages that it had to add.
uint32_t link_symbols(Frame *frame, const Json *stage, CellId active, uint32_t after,
                      SymbolFills *fills);

// link_unit.c
void link_unit(Frame *frame);

// link_plan.c
// Declares the op's names, given a cell for each param, and links its rules and tensors.
void link_op(Frame *frame, const CellId *params, RuleOwner owner);
uint32_t link_body(Frame *frame, const CellId *params, NamedCells pinned, uint32_t after);
bool link_declares_dynamic(const Frame *frame, const Param *param);

// Links a plan, or one of the op's pipelines, or with no JSON the op alone.
Plan *link_plan(Arena *arena, const Workspace *workspace, const Op *op, PlanDefinition definition,
                Purpose purpose, Error *error);

// link_child.c
uint32_t link_child(Frame *parent, const Json *stage, CellId active, uint32_t after);

// definition.c
// Reads an op's file and its params without linking it.
bool op_read(Arena *arena, const Workspace *workspace, const char *name, Op *op, Draft *file,
             Error *error);

// load.c
// Reads a plan's definition, and loads its op, without linking the plan.
bool plan_read(Arena *arena, const Workspace *workspace, const char *name,
               PlanDefinition *definition, const Op **op, Error *error);
