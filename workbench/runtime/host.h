// A host: the caller's CUDA context, with what kwb keeps in it. All of that stays until the host is
// closed, because a graph that the caller captured may refer to it.
#pragma once

#include "exec/cuda/enqueue.h"

typedef struct Host Host;
typedef struct Hosts Hosts;  // any thread may use it

Hosts *hosts_open(void);
void hosts_close(Hosts *hosts);
bool hosts_are_in_use(Hosts *hosts);

// The host for the current context if that is on the device, else for the device's primary one.
// A new one is added to `hosts`.
Host *hosts_find(Hosts *hosts, int ordinal, Error *error);

const Driver *host_driver(const Host *host);

// Makes the host's context current, if it is not, until `host_leave` is given the result.
// The functions below need that.
bool host_enter(const Host *host);
void host_leave(const Host *host, bool entered);

// The stage's kernel, allowed its shared memory and cluster. An image is loaded only once.
CUfunction host_function(Host *host, const Routine *routine, const Stage *stage, Error *error);

// Zeroes memory now, so that `host_zeros` need not wait for it on a launch.
bool host_stock_zeros(Host *host, Error *error);

// Zeroed memory that only launches on this stream use, and that they leave zero.
bool host_zeros(Host *host, CUstream stream, size_t bytes, uint64_t *address, Error *error);

// Fills `streams` with this stream, and with side streams and events that belong to it alone.
bool host_streams(Host *host, CUstream stream, const Lanes *lanes, Streams *streams, Error *error);
