// What runs launches: a GPU, or the simulator. Executors live only in worker processes.
//
// Calls take effect in order, and may return before they have. None of them returns a failure:
// the first one is kept in `finding`, and later calls that depend on it do nothing. So a caller
// queues a whole trial, calls `finish`, and looks once.
#pragma once

#include "exec/capabilities.h"
#include "program/image.h"
#include "program/ranks.h"
#include "program/target.h"
#include "program/verdict.h"

typedef struct Executor Executor;
typedef struct Module Module;  // a loaded image
typedef struct Host Host;      // a whole program; see sim/host.h
typedef struct Work Work;      // a launch, ready to be run any number of times

// Which end of an allocation touches unmapped memory.
typedef enum { EDGE_NONE, EDGE_END, EDGE_START } Edge;

typedef struct {
  uint64_t address;  // a multiple of 256
  size_t bytes;
  size_t before, after;  // bytes around it that can be touched without a fault, for guard bands
  void *handle;          // NULL when nothing is allocated
} Memory;

// Addresses in front of an allocation, of which only the first are sure to be mapped.
typedef struct {
  size_t bytes, mapped_bytes;
} Lead;

// One node's part of a launch, whose other nodes are other processes.
typedef struct {
  int node;
  uint64_t networks[MAX_PEERS];  // each rank's ring and windows, in memory that the host shares
} NodePart;

// A routine with its modules and memory. What it points at must outlive the work made from it.
typedef struct {
  const Routine *routine;
  Module *modules[MAX_UNITS];
  uint64_t addresses[MAX_BUFFERS];
  void *const *parameters;  // only from a host: as it packed them, for the launch's one stage
  const NodePart *part;     // NULL where all ranks run here
} Assignment;

// Where the buffers lie for the ranks of a node.
void assignment_locate(const Assignment *assignment, int node, NodeAddresses *located);

// Gives sparse memory its contents. It is told of each access by a kernel before that is made, and
// returns false to end the launch.
typedef struct Pager {
  bool (*touch)(struct Pager *pager, uint64_t offset, uint64_t bytes, bool writes);
} Pager;

// How much of a launch runs. Zeroed, it is all of it.
typedef struct {
  bool one_cluster;  // of each stage
  int64_t cluster;
  uint64_t most_steps;  // instructions, each run by a whole warp
} Excerpt;

// Issues a library's kernels on a CUstream.
typedef bool (*NativeLaunch)(void *context, void *stream, Error *error);

enum { MAX_SPAN_PARTS = 48 };

// The time that one run of some work took. Its parts are its stages, or the works that it joins.
typedef struct {
  double span_us;                         // from the first start to the last end
  double busy_us;                         // the same without the gaps in which nothing ran
  double stage_start_us[MAX_SPAN_PARTS];  // NaN if the timer cannot tell
  double stage_us[MAX_SPAN_PARTS];
} Span;

Span span_of_no_parts(void);

typedef struct {
  void (*close)(Executor *executor);

  // {"device", "name", "can", "uuid", "driver", "limits", "clocks"}. The limits are as in
  // plans/targets.json, and the clocks are {"sm_khz", "memory_khz", "bus_bits"}. A device that is
  // no card names the "target" that it stands in for.
  Json *(*describe)(Executor *executor, Arena *arena);

  // False, and no finding, if there is no room.
  bool (*allocate)(Executor *executor, const char *name, size_t bytes, Edge edge, Memory *memory);
  // The same for zeroed memory that has one address for the host and for kernels.
  bool (*allocate_hosted)(Executor *executor, const char *name, size_t bytes, Memory *memory);
  void (*release)(Executor *executor, Memory *memory);
  void (*write)(Executor *executor, uint64_t address, const void *data, size_t bytes);
  void (*read)(Executor *executor, void *data, uint64_t address, size_t bytes);  // waits
  void (*fill)(Executor *executor, uint64_t address, unsigned char byte, size_t bytes);
  void (*copy)(Executor *executor, uint64_t to, uint64_t from, size_t bytes);

  // A module keeps no pointer into the image. NULL on failure.
  Module *(*load)(Executor *executor, const Image *image);
  void (*unload)(Executor *executor, Module *module);
  Digest (*digest_globals)(Executor *executor, Module *module);  // waits

  // The work starts by zeroing the scratch that asks for it. NULL on failure.
  Work *(*prepare)(Executor *executor, const Assignment *assignment);
  void (*discard)(Executor *executor, Work *work);
  void (*enqueue)(Executor *executor, Work *work, bool timed);

  // Waits for everything. `spans` has room for each timed work since the last call, or is NULL.
  void (*finish)(Executor *executor, Span *spans);

  // Only where the device's memory is the host's: the judge then scans it directly.
  void *(*host_pointer)(Executor *executor, uint64_t address);
  // As `allocate`, but only what is touched takes room. It starts as zeros, also as scratch.
  bool (*allocate_sparse)(Executor *executor, const char *name, size_t bytes, Pager *pager,
                          Memory *memory);

  // Only on a GPU.
  // As `allocate` with an edge, behind a lead that no other allocation lies in.
  bool (*allocate_after)(Executor *executor, Lead lead, size_t bytes, Edge edge, Memory *memory);
  // Launches one of a module's kernels with a single argument. With `threads` 0, it gets as many
  // as fill the device.
  void (*call)(Executor *executor, Module *module, int kernel, void *argument, size_t threads);
  Work *(*prepare_native)(Executor *executor, NativeLaunch launch, void *context);

  // Only where it can give times.
  const char *(*start_timer)(Executor *executor);  // returns its name; call before `prepare`
  // Runs works from `prepare`, which have no ranks and must outlive it, back to back. One whose
  // first stage is a dependent launch may start before the one ahead of it ends. NULL on failure.
  Work *(*join)(Executor *executor, Work *const *works, size_t count);
  double (*read_clock)(
      Executor *executor);  // in seconds; it decides when sampling has taken too long
  // Adds the present clocks and throttle reasons to those in `conditions`.
  void (*note_conditions)(Executor *executor, Json *conditions);
} ExecutorOps;

// The order of the simulator's blocks and warps. Any other number is the seed of a random one.
enum { ORDER_ASCENDING, ORDER_DESCENDING };

enum { NETWORK_ROUNDS = 3 };

// How often a launch is made in a row when it is checked in this order. A plan with nodes is
// launched again and again, as a model would; but in one order only once, for a first launch must
// be right too. Ranks that have scratch are launched twice in one order, which shows whether a rank
// uses it again while a peer is still in the launch before.
int launch_rounds(const Launch *launch, uint64_t order);

struct Executor {
  const ExecutorOps *ops;
  Arena *arena;  // for findings; the caller sets it for each job
  Finding finding;
  bool lost;                  // it cannot go on, and its process must end
  size_t cache_budget_bytes;  // how much the judge may keep between jobs
  size_t l2_bytes;

  // Only the simulator has a use for the rest. The caller sets these for each job:
  const Target *target;  // the GPU that it stands in for
  double patience_s;     // after which it gives up on a launch and says where that was; 0 for never
  bool runs_op_kernels;  // only a sample of those is watched for races
  Json *counts;          // if set, an array that gets each stage's memory traffic
  Json *lines;           // if set, it gets the lines that a contender ran, as program/lines.h says
  Host *host;            // NULL for a plan
  Excerpt excerpt;
  // A read of shared memory that nothing wrote, or of an absent lane, by the last launch. That is
  // harmless if the value is thrown away, which another launch can tell, with zeros for poison.
  Finding unwritten_read;
  bool clears_shared;
  uint64_t order;
  Json *hazards;  // if set, an array that gets what `hazards_add` takes
};

// `device` is "cuda:N", "sim" or "scripted". NULL on failure.
Executor *executor_open(const char *device, Error *error);

// Returns the finding, and clears it unless the executor is lost.
Finding executor_take_finding(Executor *executor);
