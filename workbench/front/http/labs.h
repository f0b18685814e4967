// The labs of a server, which stay warm between calls. They are lent in the order of asking.
#pragma once

#include "lab/lab.h"

typedef struct LabPool LabPool;

LabPool *lab_pool_open(const char *workspace, size_t size);
void lab_pool_close(LabPool *pool);

// Waits for a lab. NULL if the watch is cancelled first, or the workspace is gone.
Lab *lab_pool_take(LabPool *pool, const Watch *watch, Error *error);
void lab_pool_give(LabPool *pool, Lab *lab);
