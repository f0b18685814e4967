#include "program/arguments.h"

#include <math.h>
#include <string.h>

#include "program/number.h"

typedef struct {
  const Launch *launch;
  int rank;
  const Placement *placement;
  PackedArguments *packed;
  Error *error;
} Packer;

typedef struct {
  size_t size;
  size_t alignment;
} Extent;

static size_t align_up(size_t offset, size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

static const Argument *next_argument(const Argument *argument) {
  return argument + 1 + (argument->kind == ARGUMENT_STRUCT ? argument->index : 0);
}

// A struct's member that states no dtype is a bool, an int or a float.
static Dtype member_dtype(const Argument *member) {
  if (member->typed) return member->dtype;
  if (member->kind == ARGUMENT_BOOL) return DTYPE_U8;
  return member->kind == ARGUMENT_FLOAT ? DTYPE_F32 : DTYPE_I32;
}

static Extent member_extent(const Argument *argument) {
  switch (argument->kind) {
    case ARGUMENT_BUFFER:
    case ARGUMENT_NULL: return (Extent){sizeof(uint64_t), sizeof(uint64_t)};
    case ARGUMENT_MAP: return (Extent){TENSOR_MAP_BYTES, TENSOR_MAP_BYTES};
    case ARGUMENT_STRUCT: break;
    default: {
      const size_t size = MAX_OF((size_t)dtype_traits(member_dtype(argument))->bits / 8, 1);
      return (Extent){size, size};
    }
  }
  Extent whole = {0, 1};
  for (const Argument *at = argument + 1; at < next_argument(argument); at = next_argument(at)) {
    const Extent member = member_extent(at);
    whole.size = align_up(whole.size, member.alignment) + member.size;
    whole.alignment = MAX_OF(whole.alignment, member.alignment);
  }
  whole.size = align_up(MAX_OF(whole.size, 1), whole.alignment);
  return whole;
}

static void note_slot(const Packer *packer, const Argument *argument, Dtype dtype,
                      const unsigned char *bytes) {
  if (packer->placement) return;
  const size_t offset = (size_t)(bytes - packer->packed->bytes);
  packer->packed->slots[argument - packer->launch->arguments] = (Slot){offset, dtype};
}

static bool pack_scalar(const Packer *packer, const Argument *listed, Dtype dtype,
                        unsigned char *bytes) {
  note_slot(packer, listed, dtype, bytes);
  const Argument argument = ranks_aim(packer->launch, *listed, packer->rank);
  const NumberFormat format = number_format(dtype);
  Bits bits = (Bits)argument.integer;
  bool fits = true;
  if (dtype_is_float(dtype)) {
    fits = fabs(argument.real) <= format.largest;
    bits = number_encode(&format, argument.real);
  } else if (argument.kind == ARGUMENT_FLOAT) {
    bits = number_encode(&format, argument.real);
    fits = number_decode(&format, bits) == argument.real;
  } else if (format.bits == 64) {
    fits = format.is_signed || argument.integer >= 0;
  } else {
    fits = argument.real <= format.largest &&
           argument.real >= (format.is_signed ? -format.largest - 1 : 0);
  }
  if (!fits) {
    error_set(packer->error, ERROR_BAD_INPUT, "%.17g does not fit the type %s", argument.real,
              dtype_traits(dtype)->cuda_type);
    return HINT(packer->error, "give the parameter a wider type");
  }
  memcpy(bytes, &bits, MAX_OF((size_t)format.bits / 8, 1));
  return true;
}

static uint64_t address_of(const Packer *packer, const Argument *pointer) {
  const Argument aimed = ranks_aim(packer->launch, *pointer, packer->rank);
  if (aimed.kind == ARGUMENT_NULL) return 0;
  const NodeAddresses *node = packer->placement->node;
  const uint64_t *addresses = packer->placement->addresses;
  if (node)
    addresses = aimed.reach == REACH_MULTICAST ? node->multicast : node->of_peer[aimed.peer];
  return addresses[aimed.index] + (uint64_t)aimed.integer;
}

static bool pack_member(const Packer *packer, const Argument *argument, unsigned char *bytes) {
  const Placement *placement = packer->placement;
  note_slot(packer, argument, DTYPE_COUNT, bytes);
  if (argument->kind == ARGUMENT_NULL) return true;
  if (argument->kind == ARGUMENT_BUFFER) {
    if (!placement || !packer->launch->buffers[argument->index].present) return true;
    const uint64_t address = address_of(packer, argument);
    memcpy(bytes, &address, sizeof address);
    return true;
  }
  if (argument->kind == ARGUMENT_MAP) {
    const TensorMap *map = &packer->launch->maps[argument->index];
    if (!placement || !map->present) return true;
    const uint64_t address = placement->addresses[map->buffer] + (uint64_t)map->offset_bytes;
    return placement->encode_map(placement->context, map, address, bytes, packer->error);
  }
  if (argument->kind != ARGUMENT_STRUCT) {
    return pack_scalar(packer, argument, member_dtype(argument), bytes);
  }
  size_t offset = 0;
  for (const Argument *at = argument + 1; at < next_argument(argument); at = next_argument(at)) {
    const Extent member = member_extent(at);
    offset = align_up(offset, member.alignment);
    if (!pack_member(packer, at, bytes + offset)) return false;
    offset += member.size;
  }
  return true;
}

static const char *const KIND_NAMES[] = {
    [ARGUMENT_BUFFER] = "a tensor", [ARGUMENT_NULL] = "null",       [ARGUMENT_MAP] = "a tensor map",
    [ARGUMENT_BOOL] = "a bool",     [ARGUMENT_INT] = "a number",    [ARGUMENT_FLOAT] = "a number",
    [ARGUMENT_SEED] = "the seed",   [ARGUMENT_STRUCT] = "a struct",
};

static bool mismatch(const Packer *packer, const Argument *argument, const char *wanted) {
  error_set(packer->error, ERROR_BAD_INPUT, "the plan passes %s, and the kernel takes %s",
            KIND_NAMES[argument->kind], wanted);
  return HINT(packer->error, "put `args` in the order of the kernel's parameters");
}

static bool pack_pointer(const Packer *packer, const Argument *argument, Dtype pointee,
                         unsigned char *bytes) {
  if (argument->kind == ARGUMENT_NULL) return true;
  if (argument->kind == ARGUMENT_MAP) {
    mismatch(packer, argument, "a pointer");
    return HINT(packer->error, "a plan with `ranks`, or at one of its limits, passes maps only as "
                               "`const __grid_constant__` parameters");
  }
  if (argument->kind != ARGUMENT_BUFFER) return mismatch(packer, argument, "a pointer");
  const Buffer *buffer = &packer->launch->buffers[argument->index];
  const bool both_float = pointee != DTYPE_COUNT && dtype_is_float(pointee) && buffer->present &&
                          dtype_is_float(buffer->dtype);
  if (!both_float || pointee == buffer->dtype) return pack_member(packer, argument, bytes);
  error_set(packer->error, ERROR_BAD_INPUT, "`%s` holds %s, and the kernel takes a pointer to %s",
            buffer->name, dtype_name(buffer->dtype), dtype_name(pointee));
  return HINT(packer->error, "declare the parameter as %s*, or as void*",
              dtype_traits(buffer->dtype)->cuda_type);
}

static bool pack_parameter(const Packer *packer, const Argument *argument,
                           const Parameter *parameter, unsigned char *bytes) {
  const bool scalar = argument->kind == ARGUMENT_BOOL || argument->kind == ARGUMENT_INT ||
                      argument->kind == ARGUMENT_FLOAT || argument->kind == ARGUMENT_SEED;
  switch (parameter->kind) {
    case PARAMETER_POINTER: return pack_pointer(packer, argument, parameter->dtype, bytes);
    case PARAMETER_SCALAR:
      if (!scalar) return mismatch(packer, argument, "a number");
      return pack_scalar(packer, argument, parameter->dtype, bytes);
    case PARAMETER_BOOL:
      if (!scalar || (argument->real != 0 && argument->real != 1)) {
        return mismatch(packer, argument, "a bool");
      }
      note_slot(packer, argument, DTYPE_COUNT, bytes);
      *bytes = ranks_aim(packer->launch, *argument, packer->rank).real != 0;
      return true;
    default: break;
  }
  const size_t size = member_extent(argument).size;
  if (align_up(size, (size_t)parameter->alignment) == (size_t)parameter->size) {
    return pack_member(packer, argument, bytes);
  }
  error_set(packer->error, ERROR_BAD_INPUT,
            "the plan passes %s of %zu bytes, and the kernel takes a struct of %d",
            KIND_NAMES[argument->kind], size, parameter->size);
  return HINT(packer->error,
              "write {\"struct\": [...]} with every member, typed as {\"i64\": \"n\"}");
}

static bool check_count(const Argument *first, const Argument *end, const Kernel *kernel,
                        Error *error) {
  size_t count = 0;
  for (const Argument *at = first; at < end; at = next_argument(at)) count++;
  if (count == kernel->parameters.count && count <= MAX_PARAMETERS) return true;
  error_set(error, ERROR_BAD_INPUT, "`%s` takes %zu arguments, and the plan passes %zu",
            kernel->name, kernel->parameters.count, count);
  return HINT(error, "list one of `args` for each parameter, up to %d", MAX_PARAMETERS);
}

bool arguments_pack(const Launch *launch, const Stage *stage, const Kernel *kernel,
                    const Placement *placement, PackedArguments *packed, Error *error) {
  const Packer packer = {launch, stage->peer, placement, packed, error};
  const Argument *argument = &launch->arguments[stage->first_argument];
  if (!check_count(argument, argument + stage->argument_count, kernel, error)) return false;

  size_t offset = 0;
  for (size_t i = 0; i < kernel->parameters.count; i++, argument = next_argument(argument)) {
    const Parameter *parameter = &kernel->parameters.items[i];
    offset = align_up(offset, (size_t)parameter->alignment);
    if (offset + (size_t)parameter->size > MAX_PARAMETER_BYTES) {
      error_set(error, ERROR_BAD_INPUT, "the parameters of `%s` exceed 4096 bytes", kernel->name);
      return HINT(error, "pass large data in a tensor");
    }
    packed->parameters[i] = memset(packed->bytes + offset, 0, (size_t)parameter->size);
    if (!pack_parameter(&packer, argument, parameter, packed->bytes + offset))
      return FAIL_AT(error, "argument %zu of `%s`", i + 1, kernel->name);
    offset += (size_t)parameter->size;
  }
  return true;
}

const ConstantVariable *kernel_variable(const Kernel *kernel, const char *name) {
  const ConstantVariable *variable = kernel->variables.items;
  while (!str_equal(variable->name, name)) variable++;
  return variable;
}

bool arguments_symbols(const Launch *launch, const Stage *stage, const Kernel *kernel,
                       SymbolCopies *copies, Error *error) {
  copies->count = 0;
  for (const SymbolFill *fill = launch->fills; fill < launch->fills + launch->fill_count; fill++) {
    const Buffer *buffer = &launch->buffers[fill->buffer];
    if (&launch->stages[fill->stage] != stage || !buffer->bytes) continue;
    const ConstantVariable *variable = kernel_variable(kernel, fill->name);
    const int64_t bytes = fill->whole ? variable->bytes : buffer->bytes;
    if (bytes > variable->bytes) {
      error_set(error, ERROR_BAD_INPUT, "`%s` has %lld bytes, and the symbol `%s` holds only %lld",
                buffer->name, (long long)bytes, fill->name, (long long)variable->bytes);
      return HINT(error, "enlarge the variable, or `require` sizes that fit it");
    }
    copies->items[copies->count++] = (SymbolCopy){variable->symbol, fill->buffer, bytes};
  }
  return true;
}
