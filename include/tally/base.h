/* Versions, errors and the handles that every other header names. */
#ifndef TALLY_BASE_H
#define TALLY_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TALLY_VERSION "0.1.0"

/* Changes whenever an inline path, or a layout that one relies on, does. */
#define TALLY_IMPL_INLINE_VERSION 1

#ifdef __cplusplus
#define TALLY_API extern "C" __attribute__((visibility("default")))
#define TALLY_IMPL_ZERO = {} /* Lets C++ leave fields out of an initializer without a warning. */
#else
#define TALLY_API extern __attribute__((visibility("default")))
#define TALLY_IMPL_ZERO
#endif
#define TALLY_INLINE static inline __attribute__((always_inline, unused))
#define TALLY_IMPL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TALLY_IMPL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

typedef struct tally_heap tally_heap;
typedef struct tally_mutator tally_mutator;

/* A field or root of any declared type, seen as 64 bits. */
typedef uint64_t __attribute__((may_alias)) tally_word;

typedef enum tally_status {
  TALLY_OK = 0,
  TALLY_ERROR_INVALID,       /* A bad argument, flag or value. */
  TALLY_ERROR_OUT_OF_MEMORY, /* The limit was reached, or the OS refused. */
  TALLY_ERROR_IO,
  TALLY_ERROR_VERSION /* The headers do not match the library. */
} tally_status;

/* Why this thread's last failed call failed. Good until its next failure. Never collects. */
TALLY_API const char* tally_last_error(void);

#endif
