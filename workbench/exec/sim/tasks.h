// What the machine has to run for a launch: each stage, on each rank, in each round.
//
// A plan with ranks may be launched for several rounds, each rank at its own pace. That is how a
// model runs it, and only then does it show whether a slot is written again too soon.
#pragma once

#include "exec/executor.h"

typedef struct {
  Stage stage;  // with its rank
  int number;   // of the stage
  int round;
  bool opened, ended;
} Task;

typedef struct {
  Task *items;
  int count;
  uint32_t all_stages;
  uint32_t ended[NETWORK_ROUNDS][MAX_PLAN_RANKS];  // bit i for stage i
} Tasks;

void tasks_list(Arena *arena, const Assignment *assignment, int rounds, Tasks *tasks);

// Whether the first starts only once the second has ended.
bool task_follows(const Task *task, const Task *earlier);
bool task_is_ready(const Tasks *tasks, const Task *task);
void task_end(Tasks *tasks, Task *task);
