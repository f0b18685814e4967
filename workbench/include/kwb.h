// libkwb: every tool of the kwb workbench, and its kernels launched in your own CUDA context.
//
// Requests and replies are JSON text. A reply is {"ok": true, "result": {...}} or
// {"ok": false, "error": {"code", "message", "hint"}}, and is released with kwb_free.
// Any function may be called from any thread. A lab serves one request at a time; launches do not
// wait for it. The locale that your program has set has no effect on kwb, and is left as it is.
#ifndef KWB_H
#define KWB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KWB_API __attribute__((visibility("default")))

typedef struct kwb_lab kwb_lab;
typedef struct kwb_kernel kwb_kernel;
typedef struct kwb_function kwb_function;

// Filled in by a function that returns NULL or false. Pass NULL to do without.
typedef struct {
  char code[32];  // stable, such as "bad_input"
  char message[1536];
  char hint[768];
} kwb_error;

KWB_API const char *kwb_version(void);

// Opens the workspace in this folder, or with NULL the one that the kwb command would use.
KWB_API kwb_lab *kwb_open(const char *workspace, kwb_error *error);

// Close the lab's kernels and functions first. Graphs that captured them must not be launched
// afterwards.
KWB_API void kwb_close(kwb_lab *lab);

// The workspace's folder, as an absolute path.
KWB_API const char *kwb_workspace(const kwb_lab *lab);

// Answers {"tool": "tune", "args": {...}}, as `kwb call` does.
KWB_API char *kwb_call(kwb_lab *lab, const char *call);

// Stops the request that another thread is making, which then fails with the code "cancelled".
KWB_API void kwb_cancel(kwb_lab *lab);

KWB_API void kwb_free(char *reply);

// A request for a kernel has these members, of which only the first is needed:
//
//   "plan"     an op, for its best stored plan, or a plan
//   "params"   {"hidden": 4096}
//   "tiling"   fields to use in place of the best stored tiling
//   "tensors"  {"x": {"dtype": "bf16", "shape": [8, 4096], "strides": [4096, 1]}}: params that are
//              not given are inferred from these, and a tensor that does not fit is an error
//   "device"   the GPU's ordinal; 0 by default
//   "check_on" the device for a check that is due, such as "cuda:0+1" for ranks that need a GPU
//              each; by default that same GPU
//   "chained"  true lets the kernel start before the one ahead of it on the stream has ended, if
//              its plan can. No kernel that may still run then writes the op's `constant` or
//              `settled` tensors; see docs/serving.md.
//
// Replies with its `op`, its `params`, and in `tensors` the `name`, `role`, `present`, `dtype`,
// `shape`, `strides` and `shape_params` of each, in the op's order. The last gives for each size
// the param that it equals, or its value if that is fixed, or null. Needs no GPU.
KWB_API char *kwb_describe(kwb_lab *lab, const char *request);

// Loads the kernel for a request into the current context if that is on the device, else into the
// device's primary context. A binary that has not passed a check on this kind of GPU is first
// compiled and checked in a worker process.
KWB_API kwb_kernel *kwb_kernel_open(kwb_lab *lab, const char *request, kwb_error *error);
KWB_API void kwb_kernel_close(kwb_kernel *kernel);

// An object that lives as long as the kernel: the result of kwb_describe, with the chosen `plan`
// and `tiling`, the `run` that vouches for them, whether they were `tuned` at these params, and the
// `alignment` in bytes that its tensors need: 16, or 32 if it uses Blackwell's widest accesses.
KWB_API const char *kwb_kernel_info(const kwb_kernel *kernel);

KWB_API size_t kwb_kernel_scratch_bytes(const kwb_kernel *kernel);

// Enqueues the kernel on a CUstream or cudaStream_t, which may be capturing a graph.
// `tensors` holds a device pointer for each of the op's tensors, in its order; NULL for an absent
// one. Tensors have its `alignment`, unless the plan lists them in `any_alignment`, and one that is
// written overlaps no other. `scratch` is aligned to 256 bytes, may hold anything, and is in use
// until the kernel has ended.
KWB_API bool kwb_kernel_launch(const kwb_kernel *kernel, void *const *tensors, void *scratch,
                               void *stream, kwb_error *error);

// ---- Plans with `prepare`, which read their weights from a repacked copy that you keep. ----

typedef struct {
  void *memory;   // on the device, and aligned to 256 bytes
  uint64_t form;  // set by kwb_kernel_prepare
} kwb_prepared;

// 0 if the plan prepares nothing. Otherwise its info has `prepared`: the tensors that the copy is
// made `from`, and its `form` in hex. One copy serves all kernels of that form, on any stream.
KWB_API size_t kwb_kernel_prepared_bytes(const kwb_kernel *kernel);

// Fills the copy. Call it before the first launch with some weights, and again when they have
// changed. It waits for the stream, so it is refused during a capture; graphs that were captured
// earlier see what it has written since. Tensors that are not constant may be NULL.
KWB_API bool kwb_kernel_prepare(const kwb_kernel *kernel, void *const *tensors,
                                kwb_prepared *prepared, void *stream, kwb_error *error);

// As kwb_kernel_launch. Tensors that only `prepare` reads may be NULL, so you may free them.
KWB_API bool kwb_kernel_launch_prepared(const kwb_kernel *kernel, void *const *tensors,
                                        const kwb_prepared *prepared, void *scratch, void *stream,
                                        kwb_error *error);

// ---- Many sizes. A function gives the kernel for a new size in microseconds, once it is warm.
// ----

// The request has "plan", and optionally "tiling". Needs no GPU.
KWB_API kwb_function *kwb_function_open(kwb_lab *lab, const char *request, kwb_error *error);

// Its kernels stay usable.
KWB_API void kwb_function_close(kwb_function *function);

// Picks a few binaries for all sizes in some ranges, and builds, checks and loads them. The request
// has "ranges", such as {"m": [1, 8192]}. Its "params", "tensors", "device" and "check_on" are as
// above, and give all that the ranges do not. Replies as the tool warm_up does.
KWB_API char *kwb_function_warm_up(kwb_function *function, const char *request);

// As kwb_kernel_open, for a request without "plan" and "tiling". If a warm-up holds its sizes, this
// reads no file and does not wait for the lab. If none does, and earlier requests show that the
// batch keeps changing, it first warms up the sizes around this one.
KWB_API kwb_kernel *kwb_function_kernel(kwb_function *function, const char *request,
                                        kwb_error *error);

// ---- Plans with ranks. Each rank is launched by itself, usually by a process of its own. ----

// A rank's way to other nodes: memory of the host that holds its windows, and a thread that drains
// its puts into libfabric. Only read its members.
typedef struct kwb_network {
  void *memory, *counts;
  size_t bytes;
  int rank, ranks;
} kwb_network;

// Opens one in the current context, and returns once all ranks have opened theirs. The request has
//
//   "rank", "ranks"
//   "bytes"    the most that a kernel needs; the same on every rank
//   "meet"     a folder that all ranks can see, in which they find each other
//   "timeout"  after how many seconds a silent peer or a wait fails the network; 60 by default
//
// Kernels may share a network if every rank launches them in the same order, on one stream.
KWB_API kwb_network *kwb_network_open(const char *request, kwb_error *error);

// False once it has failed. Kernels then end without waiting, and their outputs mean nothing. So
// ask after the stream has ended, and before you use them.
KWB_API bool kwb_network_works(const kwb_network *network, kwb_error *error);

// Call it once its kernels have ended. It waits for the other ranks to close theirs.
KWB_API void kwb_network_close(kwb_network *network);

// One rank's memory, at the addresses by which this process's GPU reaches it. A tensor is that
// rank's slice. `scratch` and `zeros` serve this kernel alone, and are aligned to 256 bytes. Zero
// `zeros` on all ranks before any of them first launches.
typedef struct {
  void *const *tensors;
  void *scratch;
  void *zeros;
} kwb_peer;

typedef struct {
  int rank;
  // One for each rank of this node, in order, this one included. Of the others, only what the plan
  // passes as `peers` is needed.
  const kwb_peer *peers;
  const kwb_peer *multicast;   // the addresses for all of them at once, if the plan uses those
  const kwb_network *network;  // if the plan has nodes
} kwb_ranks;

// These and kwb_kernel_scratch_bytes are for one rank.
KWB_API size_t kwb_kernel_zeros_bytes(const kwb_kernel *kernel);
KWB_API size_t kwb_kernel_network_bytes(const kwb_kernel *kernel);

KWB_API bool kwb_kernel_launch_rank(const kwb_kernel *kernel, const kwb_ranks *ranks, void *stream,
                                    kwb_error *error);

#ifdef __cplusplus
}
#endif

#endif
