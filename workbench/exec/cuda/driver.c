#include "exec/cuda/driver.h"

#include <dlfcn.h>
#include <string.h>

bool driver_check(const Driver *driver, CUresult result, const char *action, Error *error) {
  if (result == CUDA_SUCCESS) return true;
  const char *name = NULL;
  const char *words = NULL;
  driver->cuGetErrorName(result, &name);
  driver->cuGetErrorString(result, &words);
  return FAIL(error, ERROR_MISSING, "cannot %s: %s (%s)", action, words ? words : "unknown error",
              name ? name : "?");
}

bool driver_load(Driver *driver, Error *error) {
#define SYMBOL(name) FUNCTION_SYMBOL(Driver, name)
  static const Symbol SYMBOLS[] = {DRIVER_FUNCTIONS(SYMBOL)};
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) {
    error_set(error, ERROR_MISSING,
              "there is no GPU: the NVIDIA driver (libcuda.so.1) is not installed");
    return HINT(error, "use --device sim, or run this on a machine with a GPU");
  }
  const char *absent = library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), driver);
  if (absent) {
    error_set(error, ERROR_MISSING, "the NVIDIA driver is too old: it lacks %s", absent);
    return HINT(error, "install driver 580 or later, or use --device sim");
  }
  if (driver_check(driver, driver->cuInit(0), "use a GPU", error) &&
      driver_check(driver, driver->cuDriverGetVersion(&driver->version), "ask the driver", error)) {
    return true;
  }
  return HINT(error, "check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device sim");
}

static CUtensorMapDataType map_type(Dtype dtype) {
  switch (dtype) {
    case DTYPE_F64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    case DTYPE_F32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case DTYPE_F16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case DTYPE_BF16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case DTYPE_I64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case DTYPE_U64: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case DTYPE_I32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case DTYPE_U32: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case DTYPE_I16:
    case DTYPE_U16: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

// Both enums count 0, 1, 2, 3 as the width doubles from `least`.
static int width_code(int bytes, int least) {
  return bytes ? __builtin_ctz((unsigned)(bytes / least)) + 1 : 0;
}

// Drivers up to CUDA 13.1 set a bit that must be clear when the tensor spans less than 128 KiB.
static void mend_small_map(const Driver *driver, const TensorMap *map, CUtensorMap *encoded) {
  uint64_t span_bytes = map->stride_bytes[0];
  for (int i = 0; i < map->rank; i++) span_bytes += (map->dims[i] - 1) * map->stride_bytes[i];
  if (driver->version <= 13010 && span_bytes < 128 << 10) encoded->opaque[1] &= ~(1ULL << 21);
}

bool driver_encode_map(void *context, const TensorMap *map, uint64_t address, void *bytes,
                       Error *error) {
  const Driver *driver = context;
  const CUtensorMapSwizzle swizzle = (CUtensorMapSwizzle)width_code(map->swizzle_bytes, 32);
  const CUtensorMapL2promotion promotion =
      (CUtensorMapL2promotion)width_code(map->l2_promotion_bytes, 64);
  void *base = (void *)(uintptr_t)address;
  CUtensorMap encoded;
  CUresult result;
  if (map->im2col) {
    result = driver->cuTensorMapEncodeIm2col(
        &encoded, map_type(map->dtype), (cuuint32_t)map->rank, base, map->dims,
        map->stride_bytes + 1, map->lower, map->upper, map->box[0], map->box[1], map->steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  } else {
    result = driver->cuTensorMapEncodeTiled(&encoded, map_type(map->dtype), (cuuint32_t)map->rank,
                                            base, map->dims, map->stride_bytes + 1, map->box,
                                            map->steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                                            promotion, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
  if (!driver_check(driver, result, "encode a tensor map", error)) return false;
  mend_small_map(driver, map, &encoded);
  memcpy(bytes, &encoded, TENSOR_MAP_BYTES);
  return true;
}

bool driver_allow_stage(const Driver *driver, CUfunction function, const Stage *stage,
                        Error *error) {
  enum { PORTABLE_CLUSTER = 8 };
  CUresult result = CUDA_SUCCESS;
  if (stage->smem_bytes) {
    result = driver->cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        (int)stage->smem_bytes);
  }
  if (result == CUDA_SUCCESS && extent_volume(stage->cluster) > PORTABLE_CLUSTER) {
    result = driver->cuFuncSetAttribute(function,
                                        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }
  return driver_check(driver, result, "give the kernel its shared memory and cluster", error);
}

bool driver_launch_stage(const Driver *driver, CUfunction function, const Stage *stage,
                         bool dependent, PackedArguments *arguments, CUstream stream,
                         Error *error) {
  CUlaunchAttribute attributes[3];
  unsigned count = 0;
  if (extent_volume(stage->cluster) > 1) {
    attributes[count++] = (CUlaunchAttribute){
        .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
        .value.clusterDim = {stage->cluster[0], stage->cluster[1], stage->cluster[2]},
    };
  }
  if (stage->cooperative) {
    attributes[count++] =
        (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
  }
  if (dependent) {
    attributes[count++] = (CUlaunchAttribute){
        .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
        .value.programmaticStreamSerializationAllowed = 1,
    };
  }
  const CUlaunchConfig config = {
      stage->grid[0],  stage->grid[1],    stage->grid[2], stage->block[0], stage->block[1],
      stage->block[2], stage->smem_bytes, stream,         attributes,      count,
  };
  const CUresult result = driver->cuLaunchKernelEx(&config, function, arguments->parameters, NULL);
  return driver_check(driver, result, "launch the kernel", error);
}
