// A small, recent picture of a stream: a telescope's waterfall, or a radar's range-Doppler map.
#ifndef WEIR_GLIMPSE_H
#define WEIR_GLIMPSE_H

#include "server/engine/chain.h"

#include <jansson.h>

typedef struct WeirGlimpse WeirGlimpse;

/// Chooses a stream of a plan that is not yet built, and has it observed. The result is NULL if
/// none makes a picture.
WeirStatus weir_glimpse_new(WeirPlan* plan, WeirGlimpse** glimpse, WeirError* error);

void weir_glimpse_free(WeirGlimpse* glimpse);

/// Puts the glimpse of a new plan in place of the old, and that in `fresh`. The picture so far goes
/// with it if it is of the same shape. Either may be NULL.
void weir_glimpse_exchange(WeirGlimpse** glimpse, WeirGlimpse** fresh);

/// Looks at a finished slot. `length` is the source's, or INT64_MAX until its end has been seen.
void weir_glimpse_take(WeirGlimpse* glimpse, const WeirChain* chain, size_t slot, int64_t length);

/// From any thread; NULL until there is something to see.
json_t* weir_glimpse_json(WeirGlimpse* glimpse);

/// The stream's step.
double weir_glimpse_sample_s(const WeirGlimpse* glimpse);

#endif
