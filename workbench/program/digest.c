// Hashes of what programs resolve to. They enter the store, so what goes in must stay as it is.
#include "program/program.h"
#include "program/ranks.h"

static void add_constants(Hash *hash, Arena *arena, const char *heading, Constants constants) {
  hash_add_text(hash, heading);
  EACH (constant, constants) {
    hash_add_text(hash, constant->name);
    hash_add_text(hash, constant->value.kind == VALUE_FLOAT ? "float" : "");
    hash_add_text(hash, json_print(arena, value_to_json(arena, constant->value)));
    Dtype dtype;
    const bool is_enum =
        constant->value.kind == VALUE_STRING && !dtype_find(constant->value.string, &dtype);
    if (is_enum) hash_add_text(hash, str_join(arena, constant->choices, ","));
  }
}

Digest unit_digest(const Unit *unit) {
  SCRATCH(arena);
  Hash hash = hash_open();
  hash_add_text(&hash, LANGUAGES[unit->language].name);
  hash_add_text(&hash, unit->arch);
  EACH (file, unit->sources) {
    hash_add_text(&hash, file->path);
    hash_add_text(&hash, file->digest.hex);
  }
  add_constants(&hash, arena, "constants", unit->constants);
  add_constants(&hash, arena, "defines", unit->defines);
  add_constants(&hash, arena, "options", unit->options);
  hash_add_text(&hash, "kernels");
  EACH (kernel, unit->kernels) hash_add_text(&hash, *kernel);
  if (unit->interface) hash_add_text(&hash, json_print(arena, unit->interface));
  return hash_finish(&hash);
}

static void describe_buffer(Text *text, const Buffer *buffer) {
  if (!buffer->present) return;
  text_printf(text, "%s %d %d %s", buffer->name, buffer->role, buffer->init,
              dtype_name(buffer->dtype));
  for (int i = 0; i < buffer->rank; i++) {
    text_printf(text, " %lld:%lld", (long long)buffer->shape[i], (long long)buffer->strides[i]);
  }
  text_append(text, buffer->any_alignment ? " any_alignment;" : ";");
}

static void describe_map(Text *text, const Launch *launch, const TensorMap *map) {
  if (!map->present) return;
  text_printf(text, "map %s+%lld %s %d %d %d", launch->buffers[map->buffer].name,
              (long long)map->offset_bytes, dtype_name(map->dtype), map->im2col, map->swizzle_bytes,
              map->l2_promotion_bytes);
  for (int i = 0; i < map->rank; i++) {
    text_printf(text, " %llu:%llu:%u:%u", (unsigned long long)map->dims[i],
                (unsigned long long)map->stride_bytes[i], map->box[i], map->steps[i]);
  }
  for (int i = 0; map->im2col && i < map->rank - 2; i++) {
    text_printf(text, " %d:%d", map->lower[i], map->upper[i]);
  }
}

static void describe_stage(Text *text, const Launch *launch, const Stage *stage) {
  text_printf(text, "stage %d %u %d %d %u", stage->kernel, stage->smem_bytes, stage->cooperative,
              stage->pdl, stage->after);
  for (int axis = 0; axis < 3; axis++) {
    text_printf(text, " %u:%u:%u", stage->grid[axis], stage->block[axis], stage->cluster[axis]);
  }
  for (int i = 0; i < stage->argument_count; i++) {
    Argument aimed = ranks_aim(launch, launch->arguments[stage->first_argument + i], stage->peer);
    if (aimed.kind == ARGUMENT_BUFFER)
      aimed.integer += aimed.peer * launch->buffers[aimed.index].slice_bytes;
    text_printf(text, ",%d %s %lld %a ", aimed.kind, aimed.typed ? dtype_name(aimed.dtype) : "",
                (long long)aimed.integer, aimed.real);
    if (aimed.kind == ARGUMENT_BUFFER) text_append(text, launch->buffers[aimed.index].name);
    if (aimed.reach == REACH_MULTICAST) text_append(text, " multicast");
    if (launch->nodes) text_printf(text, " reach %d", aimed.reach);
    if (aimed.kind == ARGUMENT_MAP) describe_map(text, launch, &launch->maps[aimed.index]);
    if (aimed.kind == ARGUMENT_STRUCT) text_printf(text, "%d", aimed.index);
  }
  for (const SymbolFill *fill = launch->fills; fill < launch->fills + launch->fill_count; fill++) {
    if (&launch->stages[fill->stage] == stage)
      text_printf(text, ";%s=%s", fill->name, launch->buffers[fill->buffer].name);
  }
}

Digest program_digest(const Program *program, const Launch *launch) {
  SCRATCH(arena);
  Text text = text_open(arena);
  if (launch->ranks) {
    Launch *copy = arena_copy(arena, launch, sizeof *launch);
    if (!ranks_set_side_by_side(copy, 0) || launch->nodes)
      text_printf(&text, "%d ranks in %d nodes;", launch->ranks, launch->nodes);
    launch = copy;
  }
  for (int i = 0; i < launch->buffer_count; i++) describe_buffer(&text, &launch->buffers[i]);
  for (int i = 0; i < launch->stage_count + launch->preparing_count; i++) {
    if (i == launch->stage_count) text_append(&text, "prepare;");
    const Digest unit = unit_digest(&program->units.items[launch->stages[i].unit]);
    text_append(&text, unit.hex);
    describe_stage(&text, launch, &launch->stages[i]);
  }
  return hash_of(text.data, text.length);
}
