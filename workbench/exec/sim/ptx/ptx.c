// Questions about a decoded module.
#include "exec/sim/ptx/ptx.h"

const Function *ptx_find_kernel(const Ptx *ptx, const char *symbol) {
  EACH (function, ptx->functions) {
    if (function->is_kernel && function->defined && str_equal(function->name, symbol))
      return function;
  }
  return NULL;
}

const Function *ptx_function_at(const Ptx *ptx, uint32_t pc) {
  EACH (function, ptx->functions) {
    if (pc >= function->start && pc < function->end) return function;
  }
  return NULL;
}

SourceLine ptx_place_line(const Ptx *ptx, int place) {
  const Place *at = &ptx->places.items[place];
  EACH (file, ptx->files) {
    if (file->number == at->file) return (SourceLine){file->path, at->line};
  }
  return (SourceLine){"?", at->line};
}

SourceLine ptx_source_line(const Ptx *ptx, const Instruction *in) {
  if (in->place < 0) return (SourceLine){"ptx", in->ptx_line};
  const Place *places = ptx->places.items;
  int outermost = in->place;
  while (places[outermost].caller >= 0) outermost = places[outermost].caller;
  int place = in->place;
  while (places[place].file != places[outermost].file) place = places[place].caller;
  return ptx_place_line(ptx, place);
}
