#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { CHILD_SOCKET = 3, POLL_INTERVAL_MS = 20, MAX_OUTPUT_BYTES = 64 << 20 };
static const uint64_t MAX_PACKET_BYTES = 1ULL << 34;

// posix_spawn, not fork: CUDA cannot be used in a forked child, and our caller may have threads.
static int spawn(pid_t *pid, const char *const *argv, int socket, int log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (log < 0) posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  if (log >= 0) posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, CHILD_SOCKET);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  const int status = posix_spawn(pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return status;
}

bool child_start(Child *child, const char *const *argv, int log, Error *error) {
  *child = (Child){0};
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return FAIL_ERRNO(error, "make a socket for", argv[0]);
  pid_t pid;
  const int status = spawn(&pid, argv, ends[1], log);
  close(ends[1]);
  if (status != 0) {
    close(ends[0]);
    error_set(error, ERROR_MISSING, "cannot start %s: %s", argv[0], strerror(status));
    return HINT(error, "run `kwb doctor`");
  }
  *child = (Child){.pid = pid, .socket = ends[0]};
  return true;
}

static int stop(Child *child) {
  kill(-child->pid, SIGKILL);
  int status = 0;
  while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR) {
  }
  close(child->socket);
  *child = (Child){0};
  return status;
}

void child_stop(Child *child) {
  if (child->pid) stop(child);
}

// The signals by which people and batch systems ask a process to end.
static sigset_t ending_signals(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGHUP);
  return signals;
}

const char *child_examine(Child *child, Arena *arena, Error *error) {
  if (!child->pid) return "not running";
  const int status = stop(child);
  if (WIFEXITED(status)) return str_format(arena, "exit status %d", WEXITSTATUS(status));
  const int number = WTERMSIG(status);
  const char *ending = str_format(arena, "signal %d (%s)", number, strsignal(number));
  const sigset_t signals = ending_signals();
  if (!sigismember(&signals, number)) return ending;
  error_set(error, ERROR_MISSING, "a process of kwb's was ended from outside, by %s", ending);
  return HINT_NULL(error, "finished results are kept; run the command again to go on");
}

static void *watch_over_helper(void *unused) {
  (void)unused;
  const sigset_t signals = ending_signals();
  struct pollfd watched[] = {{.fd = CHILD_SOCKET, .events = POLLRDHUP},
                             {.fd = signalfd(-1, &signals, SFD_CLOEXEC), .events = POLLIN}};
  while (poll(watched, COUNT_OF(watched), -1) <= 0) {
  }
  struct signalfd_siginfo received;
  if (watched[1].revents && read(watched[1].fd, &received, sizeof received) > 0) {
    signal((int)received.ssi_signo, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    raise((int)received.ssi_signo);
  }
  _exit(0);
}

// The signals are kept from NVRTC, whose own handler makes them look like a failed compile.
int child_attach(void) {
  const sigset_t signals = ending_signals();
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  pthread_t watchdog;
  if (pthread_create(&watchdog, NULL, watch_over_helper, NULL) == 0) pthread_detach(watchdog);
  return CHILD_SOCKET;
}

bool socket_send(int socket, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t sent = send(socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) done += (size_t)sent;
  }
  return true;
}

bool channel_send(int socket, const Packet *packet) {
  SCRATCH(arena);
  const Bytes bytes = packet_encode(arena, packet);
  const uint64_t size = bytes.size;
  return socket_send(socket, &size, sizeof size) && socket_send(socket, bytes.data, bytes.size);
}

static Reception receive_all(int socket, void *data, size_t size, double deadline,
                             const Watch *watch) {
  for (size_t done = 0; done < size;) {
    if (watch_cancelled(watch)) return RECEIVE_CANCELLED;
    struct pollfd readable = {.fd = socket, .events = POLLIN};
    if (poll(&readable, 1, deadline > 0 || watch ? POLL_INTERVAL_MS : -1) <= 0) {
      if (deadline > 0 && clock_seconds() > deadline) return RECEIVE_TIMEOUT;
      continue;
    }
    const ssize_t got = recv(socket, (char *)data + done, size - done, 0);
    if (got == 0 || (got < 0 && errno != EINTR)) return RECEIVE_CLOSED;
    if (got > 0) done += (size_t)got;
  }
  return RECEIVED;
}

Reception channel_receive(int socket, Arena *arena, double deadline, const Watch *watch,
                          Packet *packet) {
  uint64_t size = 0;
  Reception reception = receive_all(socket, &size, sizeof size, deadline, watch);
  if (reception != RECEIVED) return reception;
  if (size > MAX_PACKET_BYTES) return RECEIVE_CLOSED;

  SCRATCH(scratch);
  char *data = arena_alloc(scratch, size, 1);
  reception = receive_all(socket, data, size, deadline, watch);
  if (reception != RECEIVED) return reception;
  return packet_decode(arena, (Bytes){data, size}, packet) ? RECEIVED : RECEIVE_CLOSED;
}

int child_log_open(void) {
  const int log = memfd_create("kwb-log", MFD_CLOEXEC);
  if (log >= 0) fcntl(log, F_SETFL, O_APPEND);
  return log;
}

const char *child_log_take(Arena *arena, int log, size_t limit) {
  struct stat status;
  if (log < 0 || fstat(log, &status) != 0 || status.st_size == 0) return "";
  const size_t wanted = MIN_OF((size_t)status.st_size, limit + 4);
  char *bytes = arena_alloc(arena, wanted, 1);
  const ssize_t got = pread(log, bytes, wanted, 0);
  if (got < 0 || ftruncate(log, 0) != 0) return "";
  return str_clip(arena, str_sanitize(arena, bytes, (size_t)got), limit);
}

static bool has_exited(const Child *child) {
  siginfo_t info = {0};
  return waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

void child_finish(Child *child, double timeout_s, const Watch *watch) {
  if (!child->pid) return;
  shutdown(child->socket, SHUT_WR);
  const double deadline = clock_seconds() + timeout_s;
  while (!has_exited(child) && !watch_cancelled(watch) && clock_seconds() < deadline) {
    clock_sleep(0.002);
  }
}

bool child_run(Arena *arena, const char *const *argv, double timeout_s, const Watch *watch,
               ProgramResult *result, Error *error) {
  AUTO_CLOSE const int log = child_log_open();
  Child child;
  if (!child_start(&child, argv, log, error)) return false;
  child_finish(&child, timeout_s, watch);
  result->timed_out = !has_exited(&child);
  const int status = stop(&child);
  result->status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  result->output = child_log_take(arena, log, MAX_OUTPUT_BYTES);
  return watch_continue(watch, error);
}
