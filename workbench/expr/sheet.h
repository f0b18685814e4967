// A sheet of cells, as in a spreadsheet: each is an input or a formula over earlier cells, and
// knows which inputs it depends on. A whole plan becomes one sheet, so evaluating it is one loop.
#pragma once

#include "expr/expr.h"

enum { SHEET_MAX_CELLS = 4096 };

// Bit i of `depends` stands for tiling field i, and this one for any dynamic param.
#define DEPENDS_ON_DYNAMIC (UINT64_C(1) << 63)

typedef enum {
  WANT_ANY,
  WANT_INT,
  WANT_FLOAT,
  WANT_NUMBER,
  WANT_BOOL,
  WANT_STRING,
  WANT_DTYPE,
  WANT_LAYOUT
} Want;

typedef struct {
  const Expr *formula;  // NULL for an input
  Want want;
  bool nullable;
  uint64_t depends;
  Strings choices;  // the strings that it can hold
} Cell;

typedef LIST(Cell) Sheet;

// Completes `depends` and `choices` from the formula. Returns NO_CELL if the sheet is full.
// Each use of the layout algebra inside the formula first gets a cell of its own, so that it is
// computed no more often than its own inputs change, and never while binding.
CellId sheet_add(Arena *arena, Sheet *sheet, Cell cell);

// Whether evaluating the cell takes memory, and far more time than arithmetic does.
bool sheet_is_costly(const Sheet *sheet, CellId cell);

// A fault if the formula makes a layout from a dynamic param, and otherwise null.
Value sheet_find_dynamic_layout(const Sheet *sheet, const Expr *formula);

// The value of a formula cell, from those before it, as the kind that it wants.
Value sheet_evaluate(const Sheet *sheet, CellId cell, const Value *values, Arena *arena);

// Extends `needed` to everything that the marked cells read.
void sheet_mark_inputs(const Sheet *sheet, bool *needed);

typedef LIST(CellId) CellIds;

// The needed cells that read a marked one, directly or not. They are marked too.
CellIds sheet_mark_readers(Arena *arena, const Sheet *sheet, const bool *needed, bool *marked);

// The names in a cell's formula with their values, as {"warps": 8, "hidden": 128}.
Json *sheet_explain(Arena *arena, const Sheet *sheet, CellId cell, const Value *values);
