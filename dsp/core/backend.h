// The table through which the engine uses a card. libweir-cuda.so exports one as `weir_backend`.
#ifndef WEIR_BACKEND_H
#define WEIR_BACKEND_H

#include "dsp/core/block.h"

/// Raise this with any change to this table, to the block contract or to a block's state layout.
enum { WEIR_BACKEND_VERSION = 5 };

/// The part of a block that runs on a card. Its calls mean what the block's do, but `process` and
/// `drain` only enqueue work on `self->stream`.
typedef struct {
  const char* name;
  bool steady; ///< The work depends on nothing but the frames' addresses, sizes and flags.
  WeirStatus (*create)(WeirInstance* self, WeirError* error);
  void (*destroy)(WeirInstance* self);
  void (*process)(WeirInstance* self, const WeirFrame* in, WeirFrame* out);
  void (*drain)(WeirInstance* self);
  WeirStatus (*update)(WeirInstance* self, const WeirSetup* fresh, bool* taken, WeirError* error);
} WeirTwin;

/// One chain's handle on a card: three queues that run side by side, and marks to order them.
typedef struct WeirCard WeirCard;

typedef enum { WEIR_UPLOAD, WEIR_COMPUTE, WEIR_DOWNLOAD, WEIR_N_QUEUES } WeirQueue;

enum { WEIR_N_MARKS = 16 };

typedef struct {
  char name[256];
  int capability; ///< 90 for sm_90.
  size_t memory_bytes;
} WeirCardInfo;

/// Calls that enqueue return nothing: a card keeps its first error, and `wait` reports it.
typedef struct {
  int version;

  /// Fails with the reason if there is no such card.
  WeirStatus (*describe)(int index, WeirCardInfo* info, WeirError* error);

  /// An urgent card has high-priority queues and waits by spinning.
  WeirStatus (*open)(int index, bool urgent, WeirCard** card, WeirError* error);
  void (*close)(WeirCard* card);

  /// Memory on the card, or pinned on the host. NULL if there is not enough.
  void* (*allocate)(WeirCard* card, size_t bytes, bool pinned);
  void (*release)(WeirCard* card, void* memory, bool pinned);

  /// Rows between any two places. With no `from`, zeroes rows on the card.
  void (*copy)(WeirCard* card, WeirQueue queue, void* to, size_t to_pitch, const void* from,
               size_t from_pitch, size_t width, size_t rows);

  /// Sets a mark at the end of a queue; holds another queue, or the caller, until it is reached.
  void (*mark)(WeirCard* card, WeirQueue queue, int mark);
  void (*follow)(WeirCard* card, WeirQueue queue, int mark);
  WeirStatus (*wait)(WeirCard* card, int mark, WeirError* error);

  /// Between the first two, work for the compute queue is recorded as a graph and does not run.
  void (*record)(WeirCard* card);
  void* (*finish_recording)(WeirCard* card);
  void (*launch)(WeirCard* card, void* graph);
  void (*forget)(WeirCard* card, void* graph);

  /// NULL if the block has no twin.
  const WeirTwin* (*twin)(const char* block);
  void* (*stream)(WeirCard* card);

  /// For drills: makes the compute queue hang for a while or, if `stall_s` is 0, fault for good.
  void (*disrupt)(WeirCard* card, double stall_s);
} WeirBackend;

#endif
