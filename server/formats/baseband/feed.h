// Bytes in order from a file, a pipe or a socket, with a wait that can be called off.
#ifndef WEIR_FEED_H
#define WEIR_FEED_H

#include "dsp/core/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WEIR_FEED_PEEK = 4096 };

/// Says that there is no more point in waiting. Zeros never do.
typedef struct {
  bool (*is_over)(const void* context);
  const void* context;
} WeirPatience;

typedef struct {
  char* name; ///< For messages; NULL while it is closed.
  int descriptor;
  int64_t left; ///< Bytes still to read; −1 if unknown.
  WeirPatience patience;
  char ahead[WEIR_FEED_PEEK + 1];
  size_t n_ahead, n_used;
} WeirFeed;

/// "-" is standard input. Close the feed whatever the result.
WeirStatus weir_feed_open(WeirFeed* feed, const char* path, WeirError* error);

/// The same for a descriptor, which it takes over.
WeirStatus weir_feed_adopt(WeirFeed* feed, int descriptor, const char* name, WeirError* error);

/// Before any read: fills `ahead` with the first bytes and a NUL, and leaves them to be read.
WeirStatus weir_feed_peek(WeirFeed* feed, WeirError* error);

/// Lowers `size` only at the end, or when patience is over. With no `to` it passes over them.
WeirStatus weir_feed_read(WeirFeed* feed, void* to, size_t* size, WeirError* error);

void weir_feed_close(WeirFeed* feed);

#endif
