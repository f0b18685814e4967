// Where an element of a, b or d lies, in each of the op's layouts.
#pragma once

constexpr bool a_transposed = cfg::a_layout == cfg::a_layout_t::km;
constexpr bool b_transposed = cfg::b_layout == cfg::b_layout_t::kn;
constexpr bool d_transposed = cfg::d_layout == cfg::d_layout_t::nm;

// In a stack of matrices of `rows` by `columns`.
template <bool Transposed>
__device__ size_t offset_of(size_t plane, size_t row, size_t column, size_t rows, size_t columns) {
  return plane * rows * columns + (Transposed ? column * rows + row : row * columns + column);
}
