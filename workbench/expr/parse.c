// From text to tree, by recursive descent. Each function's comment is its rule of the grammar.
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "expr/layouts.h"

static const struct {
  const char *spelling;
  int precedence;
} OPERATORS[EXPR_KIND_COUNT] = {
    [EXPR_OR] = {"||", 1},          [EXPR_AND] = {"&&", 2},      [EXPR_BIT_OR] = {"|", 3},
    [EXPR_BIT_XOR] = {"^", 4},      [EXPR_BIT_AND] = {"&", 5},   [EXPR_EQUAL] = {"==", 6},
    [EXPR_UNEQUAL] = {"!=", 6},     [EXPR_LESS] = {"<", 7},      [EXPR_AT_MOST] = {"<=", 7},
    [EXPR_GREATER] = {">", 7},      [EXPR_AT_LEAST] = {">=", 7}, [EXPR_SHIFT_LEFT] = {"<<", 8},
    [EXPR_SHIFT_RIGHT] = {">>", 8}, [EXPR_ADD] = {"+", 9},       [EXPR_SUBTRACT] = {"-", 9},
    [EXPR_MULTIPLY] = {"*", 10},    [EXPR_DIVIDE] = {"/", 10},   [EXPR_REMAINDER] = {"%", 10},
};

typedef struct {
  Arena *arena;
  const ExprSource *source;
  size_t at;
  int depth;
  bool awaits_colon;  // between `?` and its `:`, and not within brackets there
  Scope scope;
  Error *error;
} Parser;

static Expr *parse_choice(Parser *parser);
static Expr *descend(Parser *parser, Expr *(*parse)(Parser *));

static Expr *refuse(const Parser *parser, size_t offset, const char *problem) {
  expr_error(parser->error, parser->source, offset, problem);
  return HINT_NULL(parser->error, "expressions are written as in C; see `kwb show formats`");
}

static const char *peek(Parser *parser) {
  while (isspace((unsigned char)parser->source->text[parser->at])) parser->at++;
  return parser->source->text + parser->at;
}

static bool accept(Parser *parser, char c) {
  if (*peek(parser) != c) return false;
  parser->at++;
  return true;
}

static bool expect(Parser *parser, char c) {
  if (accept(parser, c)) return true;
  refuse(parser, parser->at, str_format(parser->arena, "expected `%c`", c));
  return false;
}

static Expr *node(const Parser *parser, ExprKind kind, size_t offset) {
  Expr *expr = NEW(parser->arena, Expr);
  *expr = (Expr){.kind = kind, .cell = NO_CELL, .source = parser->source, .offset = offset};
  return expr;
}

static Expr *constant(const Parser *parser, Value value, size_t offset) {
  Expr *expr = node(parser, EXPR_CONSTANT, offset);
  expr->constant = value;
  return expr;
}

// Passes on a failure to parse either of the two.
static Expr *with_operand(const Parser *parser, Expr *expr, const Expr *operand) {
  if (!expr || !operand) return NULL;
  LIST_PUSH(parser->arena, expr->operands, operand);
  expr->height = MAX_OF(expr->height, operand->height + 1);
  if (expr->height <= EXPR_MAX_DEPTH) return expr;
  return refuse(parser, expr->offset, "the expression is nested too deeply");
}

static Expr *call_node(const Parser *parser, const Function *function, size_t offset) {
  Expr *call = node(parser, EXPR_CALL, offset);
  call->function = function;
  return call;
}

// Gives an expression that ends here its own text as a name.
static Expr *as_written(const Parser *parser, Expr *expr, size_t start) {
  if (!expr || expr->name || (expr->kind != EXPR_INDEX && !expr_is_algebraic(expr))) return expr;
  const char *text = arena_copy(parser->arena, parser->source->text + start, parser->at - start);
  expr->name = str_trim(parser->arena, text);
  return expr;
}

static Expr *parse_inner(Parser *parser, bool awaits_colon) {
  const bool outer = parser->awaits_colon;
  parser->awaits_colon = awaits_colon;
  Expr *expr = awaits_colon ? descend(parser, parse_choice) : parse_choice(parser);
  parser->awaits_colon = outer;
  return expr;
}

// number = digits | "0x" hex-digits | a floating constant
static Expr *parse_number(Parser *parser) {
  const size_t start = parser->at;
  const char *text = parser->source->text + start;
  const bool hex = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
  char *int_end;
  char *float_end;
  const double real = strtod(text, &float_end);
  errno = 0;
  const long long integer = strtoll(text, &int_end, hex ? 16 : 10);
  const bool is_float = float_end > int_end;
  if (is_float ? !isfinite(real) : errno != 0)
    return refuse(parser, start, "the number is too large");

  parser->at += (size_t)((is_float ? float_end : int_end) - text);
  if (parser->at == start || str_is_word_char(parser->source->text[parser->at])) {
    return refuse(parser, start, "malformed number");
  }
  return constant(parser, is_float ? value_float(real) : value_int(integer), start);
}

// string = "'" characters "'" | '"' characters '"'
static Expr *parse_string(Parser *parser) {
  const size_t start = parser->at;
  const char *text = parser->source->text + start;
  const char *end = strchr(text + 1, text[0]);
  if (!end) return refuse(parser, start, "the string never ends");
  parser->at += (size_t)(end - text) + 1;
  const char *string = arena_copy(parser->arena, text + 1, (size_t)(end - text) - 1);
  return constant(parser, value_string(string), start);
}

// call = name "(" choice ("," choice)* ")"
static Expr *parse_call(Parser *parser, const char *name, size_t start) {
  const Function *function = expr_find_function(name);
  if (!function) {
    refuse(parser, start, str_format(parser->arena, "unknown function `%s`", name));
    error_suggest(parser->error, name, expr_function_names(parser->arena));
    return NULL;
  }
  Expr *call = call_node(parser, function, start);
  call->algebra = layout_function(name);
  do {
    if (!with_operand(parser, call, parse_inner(parser, false))) return NULL;
  } while (accept(parser, ','));
  if (!expect(parser, ')')) return NULL;

  const size_t count = call->operands.count;
  const size_t fewest = call->algebra ? call->algebra->fewest : function->fewest;
  const size_t most = call->algebra ? call->algebra->most : function->most;
  if (count >= fewest && count <= most) return call;
  const bool too_few = count < fewest;
  const size_t limit = too_few ? fewest : most;
  return refuse(parser, start,
                str_format(parser->arena, "`%s` takes at %s %zu argument%s, not %zu", name,
                           too_few ? "least" : "most", limit, limit == 1 ? "" : "s", count));
}

// name = word ("." word)* | call
static Expr *parse_name(Parser *parser) {
  const size_t start = parser->at;
  const char *text = parser->source->text;
  while (str_is_word_char(text[parser->at]) || text[parser->at] == '.') parser->at++;
  const char *name = arena_copy(parser->arena, text + start, parser->at - start);
  if (accept(parser, '(')) return parse_call(parser, name, start);
  if (str_equal(name, "true")) return constant(parser, value_bool(true), start);
  if (str_equal(name, "false")) return constant(parser, value_bool(false), start);
  if (str_equal(name, "null")) return constant(parser, (Value){0}, start);

  parser->error->code = ERROR_NONE;
  Expr *expr = node(parser, EXPR_NAME, start);
  expr->name = name;
  expr->cell = parser->scope.resolve(parser->scope.context, name, parser->error);
  if (expr->cell != NO_CELL) return expr;
  if (parser->error->code != ERROR_NONE) return NULL;
  if (str_equal(name, "_")) return constant(parser, value_term(term_blank()), start);
  if (strchr(name, '.')) {
    // What follows the first word may be its fields.
    expr->name = arena_copy(parser->arena, name, strcspn(name, "."));
    expr->cell = parser->scope.resolve(parser->scope.context, expr->name, parser->error);
    parser->at = start + strlen(expr->name);
    if (expr->cell != NO_CELL) return expr;
    if (parser->error->code != ERROR_NONE) return NULL;
  }

  Dtype dtype;
  if (dtype_find(name, &dtype)) return constant(parser, value_string(dtype_name(dtype)), start);
  refuse(parser, start, str_format(parser->arena, "unknown name `%s`", name));
  error_suggest(parser->error, name, parser->scope.names(parser->scope.context));
  return NULL;
}

// group = "(" choice ")" | "(" choice "," [choice ("," choice)*] ")", of which the second is a
// tuple
static Expr *parse_group(Parser *parser) {
  const size_t start = parser->at - 1;
  Expr *group = parse_inner(parser, false);
  if (group && *peek(parser) == ',') {
    group = with_operand(parser, call_node(parser, &EXPR_TUPLE_FUNCTION, start), group);
    while (group && accept(parser, ',') && *peek(parser) != ')') {
      if (group->operands.count == EXPR_MAX_ARGUMENTS) {
        return refuse(parser, start, "a tuple has at most 16 items");
      }
      group = with_operand(parser, group, parse_inner(parser, false));
    }
  }
  return group && expect(parser, ')') ? group : NULL;
}

// primary = number | string | name | group
static Expr *parse_primary(Parser *parser) {
  const char c = *peek(parser);
  if (isdigit((unsigned char)c) || c == '.') return parse_number(parser);
  if (c == '\'' || c == '"') return parse_string(parser);
  if (str_is_word_char(c)) return parse_name(parser);
  return accept(parser, '(') ? parse_group(parser) : refuse(parser, parser->at, "expected a value");
}

static Expr *parse_field(Parser *parser, const Expr *owner) {
  const size_t start = parser->at;
  const char *text = parser->source->text;
  while (str_is_word_char(text[parser->at])) parser->at++;
  if (parser->at == start) return refuse(parser, start, "expected the name of a field");
  const char *name = arena_copy(parser->arena, text + start, parser->at - start);
  Expr *field = with_operand(parser, call_node(parser, &EXPR_FIELD_FUNCTION, start), owner);
  return with_operand(parser, field, constant(parser, value_string(name), start));
}

static Expr *parse_index(Parser *parser, const Expr *list) {
  Expr *element = with_operand(parser, node(parser, EXPR_INDEX, parser->at - 1), list);
  if (element) element = with_operand(parser, element, parse_inner(parser, false));
  return element && expect(parser, ']') ? element : NULL;
}

// postfix = primary ("[" choice "]" | "." word)*
static Expr *parse_postfix(Parser *parser) {
  const size_t start = parser->at;
  Expr *expr = parse_primary(parser);
  while (as_written(parser, expr, start)) {
    if (accept(parser, '[')) {
      expr = parse_index(parser, expr);
    } else if (accept(parser, '.')) {
      expr = parse_field(parser, expr);
    } else {
      break;
    }
  }
  return expr;
}

static Expr *descend(Parser *parser, Expr *(*parse)(Parser *)) {
  if (parser->depth == 2 * EXPR_MAX_DEPTH) {
    return refuse(parser, parser->at, "the expression is nested too deeply");
  }
  parser->depth++;
  Expr *expr = parse(parser);
  parser->depth--;
  return expr;
}

// unary = ("-" | "+" | "!" | "~") unary | postfix
static Expr *parse_unary(Parser *parser) {
  const char c = *peek(parser);
  if (!c || !strchr("-+!~", c)) return descend(parser, parse_postfix);
  const size_t start = parser->at++;
  Expr *operand = descend(parser, parse_unary);
  if (c == '+') return operand;
  const ExprKind kind = c == '-' ? EXPR_NEGATE : c == '!' ? EXPR_NOT : EXPR_COMPLEMENT;
  return with_operand(parser, node(parser, kind, start), operand);
}

// The longest operator that comes next, or EXPR_CONSTANT.
static ExprKind peek_operator(Parser *parser) {
  ExprKind found = EXPR_CONSTANT;
  for (ExprKind kind = EXPR_OR; kind < EXPR_KIND_COUNT; kind++) {
    const char *spelling = OPERATORS[kind].spelling;
    if (str_starts(peek(parser), spelling) && (found == EXPR_CONSTANT || spelling[1])) found = kind;
  }
  return found;
}

// binary = unary (operator unary)*, by C's precedence
static Expr *parse_binary(Parser *parser, int weakest) {
  Expr *left = parse_unary(parser);
  while (left) {
    const ExprKind kind = peek_operator(parser);
    if (kind == EXPR_CONSTANT || OPERATORS[kind].precedence < weakest) break;
    Expr *operation = with_operand(parser, node(parser, kind, parser->at), left);
    if (!operation) return NULL;
    parser->at += strlen(OPERATORS[kind].spelling);
    left = with_operand(parser, operation, parse_binary(parser, OPERATORS[kind].precedence + 1));
  }
  return left;
}

// layout = binary (":" binary)?
static Expr *parse_layout(Parser *parser) {
  const size_t start = parser->at;
  Expr *shape = parse_binary(parser, 1);
  if (!shape || parser->awaits_colon || !accept(parser, ':')) return shape;
  Expr *layout =
      with_operand(parser, call_node(parser, &EXPR_LAYOUT_FUNCTION, parser->at - 1), shape);
  if (layout) layout = with_operand(parser, layout, parse_binary(parser, 1));
  return as_written(parser, layout, start);
}

// choice = layout ("?" choice ":" choice)?
static Expr *parse_choice(Parser *parser) {
  Expr *condition = parse_layout(parser);
  if (!condition || !accept(parser, '?')) return condition;
  Expr *choice = with_operand(parser, node(parser, EXPR_CHOICE, parser->at - 1), condition);
  if (!choice || !with_operand(parser, choice, parse_inner(parser, true))) return NULL;
  return expect(parser, ':') ? with_operand(parser, choice, descend(parser, parse_choice)) : NULL;
}

const Expr *expr_parse(Arena *arena, ExprSource source, Scope scope, Error *error) {
  Parser parser = {
      .arena = arena,
      .source = arena_copy(arena, &source, sizeof source),
      .scope = scope,
      .error = error,
  };
  if (strlen(source.text) > EXPR_MAX_BYTES) {
    return refuse(&parser, 0, "the expression is longer than 8192 bytes");
  }
  const Expr *expr = parse_choice(&parser);
  if (expr && *peek(&parser)) return refuse(&parser, parser.at, "expected an operator or the end");
  return expr;
}

const Expr *expr_constant(Arena *arena, Value value, const Json *at) {
  const ExprSource source = {value_text(arena, value), at};
  const Parser parser = {.arena = arena, .source = arena_copy(arena, &source, sizeof source)};
  return constant(&parser, value, 0);
}
