// The inside of the judge, shared by its files.
#pragma once

#include "judge/baseline.h"
#include "judge/judge.h"
#include "judge/scan.h"
#include "judge/statistics.h"

enum { SIDES = 2, MAX_FIXTURES = 48, MAX_KEPT_MODULES = 80 };

typedef struct Node Node;

// Inputs with their reference. No contender gets a pointer to any of it.
typedef struct {
  bool valid;
  Digest problem;
  Distribution distribution;
  uint64_t seed;
  uint64_t last_job;  // the fixtures of the present job are never evicted
  Memory input[MAX_TENSORS], expected[MAX_TENSORS], bound[MAX_TENSORS], mask[MAX_TENSORS];
} Fixture;

// The tensors that contenders work on. There are two sides, used in turn: they have different
// poison, different ends against a guard page, and different lines in L2.
typedef struct {
  Digest problem;
  Memory tensors[SIDES][MAX_TENSORS];
  Memory flagged[MAX_TENSORS];  // for a verify kernel
} WorkingSet;

// Memory that Python maps as well.
typedef struct {
  int file;
  void *data;  // NULL until it is needed
} Window;

struct Judge {
  Arena *arena;
  Executor *executor;
  Scanner scanner;
  PyTorch *pytorch;
  Window window;
  PhaseListener listener;
  void *context;
  uint64_t job;
  Fixture fixtures[MAX_FIXTURES];
  WorkingSet working;
  Memory tallies;
  Memory flush;
  struct {
    Digest key;
    Module *module;
  } kept[MAX_KEPT_MODULES];  // of ops' pipelines
  size_t kept_count;
  Baseline *baseline;  // for the problem below; opening one takes long
  Digest baseline_problem;
  int baseline_variant;  // the fastest; -1 until known
};

// A routine with its modules loaded and its scratch allocated, or a baseline.
typedef struct {
  const Routine *routine;
  Baseline *baseline;
  int variant;
  const char *pytorch;  // or one of PyTorch's two forms
  bool borrows_modules;
  Module *modules[MAX_UNITS];
  Digest globals[MAX_UNITS];  // as they were after loading
  Memory scratch[MAX_BUFFERS];
  Memory prepared[SIDES]
                 [MAX_BUFFERS];  // what `prepare` left in the scratch, for each side's inputs
  int restored_side;             // the side whose copy the scratch was last given
  Node *node;                    // NULL unless the other nodes are other processes
} Runnable;

// A runnable, ready to run on one side with one fixture.
typedef struct {
  const Question *question;
  Runnable *runnable;
  const Runnable *verifier;
  const Fixture *fixture;
  int side;
  uint64_t tallies;  // the address of one for each tensor
  const WorkingSet *working;
  Memory skewed[MAX_TENSORS];  // copies of inputs, one element in, which the runnable gets instead
  Work *work;
  Work *verify;
} Trial;

static inline const Memory *trial_tensor(const Trial *trial, int index) {
  return &trial->working->tensors[trial->side][index];
}

static inline unsigned char poison_of(int side) {
  return side == 0 ? 0xFF : 0x7B;  // NaN in every floating dtype, and a huge finite number
}

// judge.c
void judge_begin_job(Judge *judge);
Finding judge_finish(Judge *judge, Phase phase, Span *spans);
// Evicts fixtures if that makes room. Guard bands get the side's poison.
bool judge_allocate(Judge *judge, const char *name, size_t bytes, int side, Memory *memory);
bool judge_no_room(const char *name, size_t bytes, Error *error);
// Memory on no side, whose lack is an error.
bool judge_require(Judge *judge, const char *name, size_t bytes, Memory *memory, Error *error);
bool judge_provide_flush(Judge *judge, Error *error);
// Allocates the sides whose bits are set.
bool working_set_open(Judge *judge, const Problem *problem, unsigned sides, WorkingSet *working,
                      Error *error);
void working_set_close(Judge *judge, WorkingSet *working);
// The same for the judge's own, which has both sides and lasts until another problem comes.
bool judge_set_working_set(Judge *judge, const Problem *problem, Error *error);
// The address of zeroed tallies, one per tensor. Slot MAX_CONTENDERS is for passing use.
uint64_t judge_clear_tallies(Judge *judge, int slot);
// Turns a failure of the op's own kernels into an error. Returns whether there was none.
bool judge_blame_op(const Finding *finding, const char *pipeline, Error *error);
enum { NO_SIDE = -1, GUARD_BYTES = 1 << 16 };

// fixture.c
const Fixture *fixture_get(Judge *judge, const Question *question, Distribution distribution,
                           uint64_t seed, Error *error);
// The inputs on which launches are timed.
const Fixture *fixture_get_timed(Judge *judge, const Question *question, uint64_t seed,
                                 Error *error);
void fixture_release(Judge *judge, Fixture *fixture);
void fixture_unpin(Judge *judge, const Fixture *fixture);
bool fixture_evict_one(Judge *judge);
Fill fixture_fill(const Judge *judge, const Tensor *tensor, uint64_t address,
                  Distribution distribution, uint64_t seed);
bool fixture_draw_input(Judge *judge, const Problem *problem, int index, Fixture *fixture,
                        Error *error);
// Runs the op's setup or its reference, whose `name` goes into an error.
bool fixture_run(Judge *judge, const Routine *routine, const char *name, const Fixture *fixture,
                 Error *error);

// pool.c
// How far before the judge's tensor a contender's starts.
Lead pool_lead(const Problem *problem, int index);
// Turns the page numbers of the trial's inputs into the contender's with 1, and back with -1.
void pool_renumber(Judge *judge, const Trial *trial, int direction);

// recorded.c
// The fixture's seed says which sample.
bool fixture_load_recorded(Judge *judge, const Problem *problem, Fixture *fixture, Error *error);

// live.c
bool fixture_load_live(Judge *judge, const Question *question, Fixture *fixture, Error *error);
// Puts PyTorch's own outputs into the trial's side of the working set.
bool live_run_baseline(Judge *judge, const Trial *trial, Error *error);
void live_close(Judge *judge);

typedef struct {
  Samples samples;
  const char *reason;  // why it has no time, or NULL
} PyTorchTime;

typedef struct {
  PyTorchTime eager, compiled;
} PyTorchTimes;

// Gives PyTorch a turn, in which it adds a few samples of each form.
void live_time_baseline(Judge *judge, const Question *question, TimingOptions options,
                        PyTorchTimes *times);
// Ends its turns, and writes `time_us` or `reason`, and the same in `compiled`.
void live_write_times(Judge *judge, const PyTorchTimes *times, Json *json);

// runnable.c
// False if the executor now has a finding.
bool runnable_open(Judge *judge, const Routine *routine, bool of_op, Runnable *runnable);
// The same with the modules of `first`, which must outlive it.
bool runnable_open_twin(Judge *judge, const Runnable *first, Runnable *twin);
// As `runnable_open`, without the scratch.
bool runnable_load(Judge *judge, const Routine *routine, bool of_op, Runnable *runnable);
bool runnable_open_baseline(Judge *judge, const Problem *problem, Contender library,
                            Runnable *runnable, Error *error);
// Leaves the verifier empty if the op has none.
bool runnable_open_verifier(Judge *judge, const Question *question, Runnable *verifier,
                            Error *error);
void runnable_close(Judge *judge, Runnable *runnable);
// `tensors` has the address of each of the op's tensors; derived buffers come from the fixture.
// Only a verifier needs `flagged`.
Work *runnable_prepare(Judge *judge, const Runnable *runnable, const uint64_t *tensors,
                       const Fixture *fixture, const Memory *flagged);
// Poisons the scratch, and puts back what `prepare` made for this side.
void runnable_reset_scratch(Judge *judge, Runnable *runnable, int side);

// preparation.c
// Runs the plan's `prepare`, if it has one, on the trial's constant inputs. It poisons the others.
Finding preparation_run(Judge *judge, const Trial *trial);

// trial.c
void trial_prepare(Judge *judge, Trial *trial);  // its other fields must be set
// Gives the inputs that may have any alignment the worst one, until the trial is discarded. Returns
// whether there are any.
bool trial_skew_inputs(Judge *judge, Trial *trial);
void trial_discard(Judge *judge, Trial *trial);
// Also runs the plan's `prepare`, whose failure it returns.
Finding trial_load_inputs(Judge *judge, const Trial *trial);
void trial_reset_outputs(Judge *judge, const Trial *trial);
void trials_set_cache(Judge *judge, const Trial *trials, size_t count, bool warm);
Compare trial_comparison(const Judge *judge, const Trial *trial, int index);
void trial_compare_outputs(Judge *judge, const Trial *trial);
// Reads the tallies. With `present`, the outputs that they count are still in memory.
bool trial_read_outputs(Judge *judge, const Trial *trial, bool present, CheckResult *result,
                        Error *error);

// The largest error as a share of the tolerance of the op's benchmark. It clears the tallies.
double trial_benchmark_share(Judge *judge, const Trial *trial);

// side_effects.c
// Looks for what a run should have left alone: guard bands, inputs, kept zeros and globals.
void trial_find_side_effects(Judge *judge, const Trial *trial, Finding *finding);

// mismatch.c
// Says what is wrong with an output, and what pattern the wrong elements form.
void mismatch_describe(Judge *judge, const Trial *trial, int index, const Tally *tally,
                       bool present, Finding *finding);
