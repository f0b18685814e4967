// How a function says that it failed: it returns false or NULL and fills the caller's Error with a
// stable code, what was wrong and where, and what to try next.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

typedef enum {
  ERROR_NONE,
  ERROR_BAD_INPUT,
  ERROR_NOT_FOUND,
  ERROR_DENIED,
  ERROR_MISSING,  // the machine lacks something: a GPU, a library, memory
  ERROR_IO,
  ERROR_STORE,
  ERROR_CANCELLED,
  ERROR_INTERNAL,
  ERROR_CODE_COUNT
} ErrorCode;

typedef struct {
  ErrorCode code;
  char message[1536];  // what does not fit ends in "..."
  char hint[768];
} Error;

// Sets the code and the message, and clears the hint. The arguments may point into `error`.
void error_set(Error *error, ErrorCode code, const char *format, ...) PRINTF_LIKE(3);
void error_hint(Error *error, const char *format, ...) PRINTF_LIKE(2);

// Puts a place in front of the message: "place: message".
void error_place(Error *error, const char *format, ...) PRINTF_LIKE(2);

// An ERROR_IO from errno: "cannot <action> <path>: <cause>", with a remedy for the cause.
void error_from_errno(Error *error, const char *action, const char *path);

const char *error_code_name(ErrorCode code);
ErrorCode error_code_from_name(const char *name);  // ERROR_INTERNAL if unknown
int error_exit_status(ErrorCode code);

// These yield false, for `return FAIL(...)`.
#define FAIL(error, code, ...) (error_set((error), (code), __VA_ARGS__), false)
#define HINT(error, ...) (error_hint((error), __VA_ARGS__), false)
#define FAIL_ERRNO(error, action, path) (error_from_errno((error), (action), (path)), false)
#define FAIL_AT(error, ...) (error_place((error), __VA_ARGS__), false)

// For a function that fails with NULL.
#define HINT_NULL(error, ...) (error_hint((error), __VA_ARGS__), NULL)
