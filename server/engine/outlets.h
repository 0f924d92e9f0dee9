// A pipeline's sinks, and the history rings and event queue through which they see its streams.
//
// The thread that runs the chain only ever calls `weir_outlets_take`, which is real-time safe. All
// file work happens in `weir_outlets_pump`, on another. Rings are aligned with the source: the
// blocks' latency is taken out on the way in.
#ifndef WEIR_OUTLETS_H
#define WEIR_OUTLETS_H

#include "server/engine/chain.h"

#include <jansson.h>

typedef struct WeirOutlets WeirOutlets;

/// Host memory that the rings will take.
size_t weir_outlets_bytes(const WeirConfig* config, const WeirPlan* plan, bool live);

/// The same ring by ring, as objects with `from`, `seconds` and `bytes`.
json_t* weir_outlets_rings_json(const WeirConfig* config, const WeirPlan* plan, bool live);

/// Opens every sink. Neither the config nor a plan for sound need outlive the result.
WeirStatus weir_outlets_open(const WeirConfig* config, const WeirPlan* plan, bool live,
                             WeirOutlets** outlets, WeirError* error);

/// Whether the sinks all work, and can carry on with another config's chain.
bool weir_outlets_fit(const WeirOutlets* outlets, const WeirConfig* config, const WeirPlan* plan);

/// The same for a chain whose blocks may have come or gone, if the caller knows that the sinks and
/// their streams are as they were. The second makes the change, while no slot is being taken.
WeirStatus weir_outlets_can_follow(const WeirOutlets* outlets, const WeirConfig* config,
                                   const WeirPlan* plan, WeirError* error);
void weir_outlets_follow(WeirOutlets* outlets, const WeirConfig* config);

/// Told of every event, from `weir_outlets_pump`.
typedef void WeirListener(void* context, const WeirEvent* event, const WeirSection* block);

void weir_outlets_listen(WeirOutlets* outlets, WeirListener* listener, void* context);

/// Where two chains may feed them, each claims them first, and holds them until it has given a
/// slot.
void weir_outlets_claim(WeirOutlets* outlets);

/// Takes the results in a finished slot. The chain's plan may differ from the first in its period.
void weir_outlets_take(WeirOutlets* outlets, const WeirChain* chain, size_t slot);

/// Lets the sinks write what has come, up to `length` source steps.
WeirStatus weir_outlets_pump(WeirOutlets* outlets, int64_t length, WeirError* error);

/// Completes every result. `chain` holds the learned state for products.
WeirStatus weir_outlets_finish(WeirOutlets* outlets, const WeirChain* chain, int64_t length,
                               WeirError* error);

/// Counts of events and of what was lost.
json_t* weir_outlets_json(const WeirOutlets* outlets);

/// Removes any result that was not completed.
void weir_outlets_free(WeirOutlets* outlets);

#endif
