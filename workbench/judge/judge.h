// The judge: it makes inputs, runs a contender on them, holds the outputs to the reference, and
// times it. It lives in a worker process, and keeps inputs and references from one job to the next.
//
// A function fails only if the op or the machine is at fault. What a contender does is a finding.
#pragma once

#include "base/pytorch.h"
#include "exec/executor.h"
#include "judge/elements.h"
#include "program/problem.h"

// Goes up whenever a pass or a time comes to mean something else. Runs of another are outdated.
enum { JUDGE_VERSION = 3 };

typedef struct Judge Judge;

// Whose code is about to run, so that a watchdog knows how long to wait and whom to blame. While
// a worker waits for the GPU, nobody's is.
typedef enum { PHASE_JUDGE, PHASE_OP, PHASE_CONTENDER, PHASE_WAITING } Phase;
typedef void (*PhaseListener)(void *context, Phase phase);

// `scans` is the image of `scan_unit`; the simulator needs none. `pytorch` runs live references.
Judge *judge_open(Executor *executor, const Image *scans, PyTorch *pytorch, PhaseListener listener,
                  void *context, Error *error);
void judge_close(Judge *judge);

// Has the process import PyTorch, which takes seconds and needs no GPU.
bool judge_start_pytorch(PyTorch *pytorch, Error *error);

// The baselines of a live reference. A timing takes the first, and gives the times of both.
#define PYTORCH_EAGER "pytorch"
#define PYTORCH_COMPILED "torch.compile"

// A routine, or else the vendor's library of this name.
typedef struct {
  const Routine *routine;
  const char *baseline;
  const Json *params;  // the op's, for the library
} Contender;

const char *distribution_name(Distribution distribution);

// The kinds that give this problem inputs of their own, with bit i for Distribution i.
unsigned distributions_for(const Problem *problem);

typedef struct {
  uint64_t seed;
  unsigned distributions;  // bit i for Distribution i
  unsigned left_out;       // of those, the ones that other jobs run
  bool seeks_guess;        // on the first of them
  // Only where each node is a process of its own; see node.h.
  const char *meeting_folder;
  int node;
  double network_timeout_s;
} CheckOptions;

typedef struct {
  Finding finding;
  double error_share;      // the largest error seen, as a share of what was allowed
  double benchmark_share;  // the same by the tolerance of the op's benchmark; NaN if unknown
  const char *guess;       // how the outputs could be had without computing them, or NULL
} CheckResult;

bool judge_check(Judge *judge, const Question *question, Contender contender, CheckOptions options,
                 CheckResult *result, Error *error);

typedef struct {
  Finding finding;
  int64_t blocks;  // that ran to their end
} BlocksResult;

// Only in the simulator: runs the first, the last and a few other blocks of a launch of any size.
// It can find a defect, but vouches for nothing.
void judge_check_blocks(Judge *judge, const Question *question, const Routine *routine,
                        uint64_t seed, BlocksResult *result);

typedef struct {
  uint64_t seed;
  bool warm;
  bool quick;  // enough to rank the candidates of a search
} TimingOptions;

enum { MAX_CONTENDERS = 16 };

// Times the contenders in turns, and checks every timed output. The result holds `timer`, `cache`,
// `conditions`, and in `contenders` a finding and figures for each; later ones also get `ratio`,
// their time over the first one's, with its interval.
bool judge_time(Judge *judge, const Question *question, const Contender *contenders, size_t count,
                TimingOptions options, Json *result, Error *error);

typedef struct {
  Finding finding;
  Bytes contents;  // empty unless it passed
} Capture;

// Runs the routine as a timing would, and reads its scratch `buffer` after a launch of typical
// length. Where there is no timer, it is launched once.
bool judge_capture(Judge *judge, const Question *question, const Routine *routine, int buffer,
                   TimingOptions options, Capture *capture, Error *error);

enum { MAX_LINKS = 16 };

// Routines that are launched one after another, each on the tensors of its own question.
typedef struct {
  const Routine *links[MAX_LINKS];
} Chain;

// As `judge_time`, for one lap through chains that repeat. A contender also has `links`, each with
// `share_us` and `overlap_us`, or if it was wrong the number of its link, `culprit`.
bool judge_time_chains(Judge *judge, const Question *const *questions, size_t link_count,
                       const Chain *chains, size_t count, TimingOptions options, Json *result,
                       Error *error);

// Measures `copy_gbs` and `bf16_tflops`.
bool judge_ceilings(Judge *judge, Json *result, Error *error);
