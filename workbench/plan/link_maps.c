// Tensor maps, and the rules that NVIDIA's TMA and the PPU's AIU set for them.
#include "plan/link.h"

static const Key MAP_KEYS[] = {
    {"tensor", IS_STRING | IS_REQUIRED},
    {"box", IS_ARRAY | IS_REQUIRED},
    {"shape", IS_ARRAY},
    {"strides", IS_ARRAY},
    {"steps", IS_ARRAY},
    {"offset", IS_EXPRESSION},
    {"dtype", IS_STRING},
    {"swizzle", IS_EXPRESSION},
    {"l2_promotion", IS_EXPRESSION},
    {"im2col", IS_OBJECT},
    {"when", IS_EXPRESSION},
    {"unit", IS_STRING},
    {0},
};

static const Key IM2COL_KEYS[] = {
    {"lower", IS_ARRAY | IS_REQUIRED},
    {"upper", IS_ARRAY | IS_REQUIRED},
    {0},
};

static void limit(Frame *frame, const Json *json, const MapForm *map, const char *that,
                  const char *why, const NamedCell *locals) {
  const char *named = str_format(frame->linker->arena, "in the map `%s`, %s", map->name, why);
  link_limit(frame, json, RULE_OF_DEVICE, map->present, that, named, locals);
}

static void limit_whole(Frame *frame, const Json *json, const MapForm *map, const View *view) {
  const NamedCell *locals =
      LOCALS({"dtype", map->dtype}, {"swizzle", map->swizzle}, {"offset", map->offset},
             {"l2_promotion", map->l2_promotion}, {"inner_stride", map->strides[map->rank - 1]},
             {"inner_box", map->box[map->im2col ? 1 : map->rank - 1]},
             {"span", link_span(frame, json, map->rank, map->shape, map->strides)},
             {"tensor_bytes", view->form.bytes});
  static const char *const RULES[][2] = {
      {"target.compute_capability >= 90", "TMA needs sm_90 or later"},
      {"bits(dtype) >= 8", "elements are whole bytes; map a sub-byte tensor as u8"},
      {"inner_stride == 1", "the innermost dimension must be contiguous"},
      {"swizzle == 0 || swizzle == 32 || swizzle == 64 || swizzle == 128",
       "the swizzle is 0, 32, 64 or 128 bytes"},
      {"l2_promotion == 0 || l2_promotion == 64 || l2_promotion == 128 || l2_promotion == 256",
       "the L2 promotion is 0, 64, 128 or 256 bytes"},
      {"inner_box * bits(dtype) % 128 == 0", "a row of the box is a multiple of 16 bytes"},
      {"swizzle == 0 || inner_box * bits(dtype) <= 8 * swizzle",
       "a row of the box cannot be wider than the swizzle"},
      {"offset >= 0 && offset * bits(dtype) % 128 == 0", "the offset is a multiple of 16 bytes"},
      {"(offset + span) * bits(dtype) <= 8 * tensor_bytes", "all elements lie inside the tensor"},
  };
  for (size_t i = 0; i < COUNT_OF(RULES); i++)
    limit(frame, json, map, RULES[i][0], RULES[i][1], locals);
}

static void limit_dimensions(Frame *frame, const Json *json, const MapForm *map) {
  for (int i = 0; i < map->rank; i++) {
    const NamedCell *locals = LOCALS({"size", map->shape[i]}, {"stride", map->strides[i]},
                                     {"step", map->steps[i]}, {"dtype", map->dtype});
    limit(frame, json, map, "size >= 1 && size <= 1 << 32 && step >= 1 && step <= 8",
          "each size is from 1 to 2^32, and each step from 1 to 8", locals);
    if (i == map->rank - 1) continue;
    limit(frame, json, map,
          "stride >= 0 && stride * bits(dtype) % 128 == 0 && stride * bits(dtype) < 8 << 40",
          "each outer stride is a multiple of 16 bytes, below 2^40", locals);
  }
  for (int i = 0; i < (map->im2col ? 2 : map->rank); i++) {
    const bool pixels = map->im2col && i == 0;
    limit(frame, json, map, pixels ? "box >= 1 && box <= 1024" : "box >= 1 && box <= 256",
          "the box cannot be larger", LOCALS({"box", map->box[i]}));
  }
}

static void limit_for_aiu(Frame *frame, const Json *json, const MapForm *map, const View *view) {
  static const char *const ONLY_FOR_TMA[] = {"steps", "swizzle", "l2_promotion", "im2col"};
  for (size_t i = 0; i < COUNT_OF(ONLY_FOR_TMA); i++) {
    const Json *key = json_get(json, ONLY_FOR_TMA[i]);
    if (key) link_fail(frame, key, "take it out", "a map for the AIU has no `%s`", json_key(key));
  }
  if (map->rank != 2)
    link_fail(frame, json, "give the map a `shape`", "a map for the AIU has two dimensions");
  if (frame->linker->failed) return;
  const NamedCell *locals =
      LOCALS({"dtype", map->dtype}, {"offset", map->offset}, {"inner_stride", map->strides[1]},
             {"box_rows", map->box[0]}, {"inner_box", map->box[1]},
             {"span", link_span(frame, json, map->rank, map->shape, map->strides)},
             {"tensor_bytes", view->form.bytes});
  static const char *const RULES[][2] = {
      {"target.tile_load == 'aiu'", "only a PPU has the AIU"},
      {"bits(dtype) == 8 || bits(dtype) == 16 || bits(dtype) == 32",
       "elements have 8, 16 or 32 bits"},
      {"offset >= 0 && offset * bits(dtype) % 256 == 0", "the offset is a multiple of 32 bytes"},
      {"box_rows >= 1 && box_rows % 16 == 0", "the rows of the box are a multiple of 16"},
      {"inner_box >= 1 && inner_box * bits(dtype) % 256 == 0",
       "a row of the box is a multiple of 32 bytes"},
      {"inner_stride == 1", "the innermost dimension must be contiguous"},
      {"box_rows * inner_box * bits(dtype) <= 8 * target.smem_per_block",
       "the box must fit shared memory"},
      {"span >= 1 && (offset + span) * bits(dtype) <= 8 * tensor_bytes",
       "all elements lie inside the tensor"},
  };
  for (size_t i = 0; i < COUNT_OF(RULES); i++)
    limit(frame, json, map, RULES[i][0], RULES[i][1], locals);
}

static void link_corners(Frame *frame, const Json *json, MapForm *map) {
  if (map->rank < 3) link_fail(frame, json, "map an N(D)(H)WC tensor", "im2col needs rank 3 to 5");
  if (!link_shape(frame, json, IM2COL_KEYS)) return;
  const int corners = map->rank - 2;
  link_integers(frame, json_get(json, "lower"), corners, corners, map->lower);
  link_integers(frame, json_get(json, "upper"), corners, corners, map->upper);
  const CellId reach = link_constant(frame, json, value_int(1 << (16 / corners - 1)));
  for (int i = 0; i < corners; i++) {
    limit(frame, json, map, "min(lower, upper) >= -reach && max(lower, upper) < reach",
          "the corners cannot lie further out",
          LOCALS({"lower", map->lower[i]}, {"upper", map->upper[i]}, {"reach", reach}));
  }
}

// Without a `shape` of its own, a map has the tensor's shape and strides.
static void link_geometry(Frame *frame, const Json *json, const BufferForm *tensor, MapForm *map) {
  const Json *shape = json_get(json, "shape");
  const Json *strides = json_get(json, "strides");
  map->rank = shape ? link_integers(frame, shape, 1, MAX_MAP_RANK, map->shape) : tensor->rank;
  if (map->rank < 1 || map->rank > MAX_MAP_RANK) {
    link_fail(frame, json, "give the map a `shape`", "a tensor map has 1 to 5 dimensions");
    return;
  }
  for (int i = 0; i < map->rank; i++) {
    map->steps[i] = CELL_ONE;
    if (!shape) map->shape[i] = tensor->shape[i];
    if (!shape) map->strides[i] = tensor->strides[i];
  }
  if (shape || strides) link_strides(frame, json, strides, map->rank, map->shape, map->strides);
  const Json *steps = json_get(json, "steps");
  if (steps) link_integers(frame, steps, map->rank, map->rank, map->steps);
  const int box_rank = map->im2col ? 2 : map->rank;
  link_integers(frame, json_get(json, "box"), box_rank, box_rank, map->box);
}

static void link_map(Frame *frame, const Json *json) {
  static const char *const UNITS[] = {"tma", "aiu", NULL};
  Linker *linker = frame->linker;
  Blueprint *blueprint = &linker->plan->blueprint;
  const View *view = link_view(frame, json_get(json, "tensor"));
  if (!view || !link_room(frame, json, blueprint->maps.count, MAX_MAPS, "tensor maps")) return;

  const CellId when = link_member(frame, json, "when", WANT_BOOL, CELL_TRUE);
  const Json *dtype = json_get(json, "dtype");
  MapForm map = {
      .name = json_key(json), .buffer = view->buffer, .im2col = json_get(json, "im2col")};
  map.for_aiu = link_choice(frame, json_get(json, "unit"), UNITS, 0);
  map.present = view->buffer < 0 ? CELL_FALSE : link_both(frame, json, view->form.present, when);
  map.dtype = dtype ? link_dtype(frame, dtype) : view->form.dtype;
  map.offset = link_member(frame, json, "offset", WANT_INT, CELL_ZERO);
  map.swizzle = link_member(frame, json, "swizzle", WANT_INT, CELL_ZERO);
  map.l2_promotion = link_member(frame, json, "l2_promotion", WANT_INT, CELL_ZERO);
  link_geometry(frame, json, &view->form, &map);
  if (map.im2col) link_corners(frame, json_get(json, "im2col"), &map);
  if (linker->failed) return;

  if (map.for_aiu) {
    limit_for_aiu(frame, json, &map, view);
  } else {
    limit_dimensions(frame, json, &map);
    limit_whole(frame, json, &map, view);
  }
  LIST_PUSH(linker->arena, frame->maps, (NamedCell){map.name, (int)blueprint->maps.count});
  LIST_PUSH(linker->arena, blueprint->maps, map);
}

void link_maps(Frame *frame) {
  JSON_EACH (json, json_get(frame->json, "maps")) {
    if (strings_contain(link_view_names(frame), json_key(json))) {
      link_fail(frame, json, "choose another", "the name `%s` is taken by a tensor",
                json_key(json));
    }
    if (link_shape(frame, json, MAP_KEYS) && link_identifier(frame, json)) link_map(frame, json);
  }
}
