// What the telescope's sinks do for a stream that cannot be had again: they keep an earlier run's
// results, and a file that cannot be written does not end the observation.
#ifndef WEIR_UNATTENDED_H
#define WEIR_UNATTENDED_H

#include "server/drivers/telescope/acquisition.h"
#include "server/sinks/sink.h"

/// The sink's folder or, if an earlier run of a stream has left `result` there, the first of
/// `run.2`, `run.3` ... inside it that has none. `folder` has room for PATH_MAX.
WeirStatus weir_fresh_folder(const WeirSink* sink, const char* result, char* folder,
                             WeirError* error);

/// Logs and counts a write that failed, if the observation is to go on without it.
bool weir_ride_out(WeirAcquisition* acquisition, const WeirResult* result, const WeirError* error);

/// A file of a whole stream.
typedef struct {
  WeirResult result;
  WeirAcquisition* acquisition; ///< May be NULL.
  bool cut_short;               ///< A write failed, and nothing more is to be tried.
  WeirError why;
} WeirTape;

WeirStatus weir_tape_open(WeirTape* tape, const WeirSink* sink, WeirError* error);

/// Takes the outcome of writing, and returns whether the run may go on. It ends with its last sink.
WeirStatus weir_tape_note(WeirTape* tape, const WeirSink* sink, WeirStatus status,
                          const WeirError* error);

/// Fails if it was cut short.
WeirStatus weir_tape_commit(WeirTape* tape, WeirError* error);

#endif
