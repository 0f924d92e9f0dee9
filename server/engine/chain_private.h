// What the parts of a chain share: building (chain.c, chain_body.c), running (chain_run.c), looking
// back (chain_past.c), state (chain_state.c, chain_move.c) and changes (chain_offer.c,
// chain_adopt.c).
#ifndef WEIR_CHAIN_PRIVATE_H
#define WEIR_CHAIN_PRIVATE_H

#include "server/engine/chain.h"
#include "server/engine/tuning.h"

#include <stdatomic.h>

enum { SLICE_BYTES = 256 << 10 };

/// The marks below these say that a slot is done.
enum { MARK_ORDER = WEIR_MAX_SLOTS, MARK_NOW };

typedef enum { ON_HOST, ON_HOST_PINNED, ON_CARD } Place;

typedef struct {
  void* memory;
  Place place;
  size_t bytes;
} Allocation;

enum { MOST_SPARES = 32, LARGEST_SPARE = 16 << 20 };

/// What changes have given back of a card's memory, for the next to use: allocating or freeing
/// there can hold up the running thread. It is the steering thread's.
typedef struct {
  Allocation allocations[MOST_SPARES];
  size_t count;
  WeirCard* card; ///< Queues of its own, once a change has needed them.
} Spares;

/// Memory that is released together.
typedef struct {
  Allocation* allocations;
  size_t count;
  size_t card_bytes;
} Store;

/// A block's instance, with all that is exchanged when another takes its place.
typedef struct {
  WeirInstance cpu;
  WeirInstance card;
  const WeirTwin* twin; ///< NULL if it runs on the CPU.
  WeirTuning* tuning;   ///< Holds its setup; NULL if the plan does.
  Store store;
} Body;

/// It comes with a new tuning or a whole new body, and goes back with the old.
struct WeirOffer {
  size_t stage;
  Body body;
  size_t warming, fading; ///< Output steps that each lasts, both 0 for a tuning alone, ...
  size_t done;            ///< ... and how many have gone.
  WeirFrame made;         ///< The new body's output, where it runs.
  WeirFrame pinned[2];    ///< For a card: the old output and the new, to be mixed.
  Store store;
  WeirOffer* next;
};

typedef struct {
  Body body;
  bool on_card;
  WeirFrame waiting; ///< Input short of a hop, where the stage runs; `steps` is how much.
  int64_t next_in;   ///< The steps that continue the input and the output without a gap.
  int64_t next_out;

  _Atomic(WeirOffer*) offered;
  WeirOffer* incoming; ///< Being faded in.
  size_t outstanding;  ///< The steering thread's count of offers that have not come back.
  atomic_bool frozen;  ///< As asked ...
  bool holds;          ///< ... and as adopted.
} Stage;

/// One stream in one slot, and the events of the stage that makes it. Only what is needed exists.
typedef struct {
  WeirFrame host;
  WeirFrame card;
  WeirEvents* host_events;
  WeirEvents* card_events;
} Link;

/// The past of one stream, on the host or on the card.
typedef struct {
  WeirPast past;
  size_t bytes; ///< 0 if no stage there looks back at the stream.
  int64_t end;
  WeirFrame spare; ///< The stream's own frame, if its producer may write into the ring instead.
} Ring;

struct WeirChain {
  const WeirPlan* plan;
  const WeirBackend* backend;
  int card_index;
  WeirPool* pool;
  WeirCard* card; ///< NULL if no stage runs on one.
  size_t n_slots;
  Stage* stages;
  Link* links;      ///< [slot][stream]
  Ring (*rings)[2]; ///< [stream][whether on the card]
  void* graph;
  bool has_run;              ///< Since it was last restarted.
  size_t unsettled;          ///< Frames until the graph is recorded again; 0 while it is good.
  _Atomic(WeirOffer*) spent; ///< A list.

  void* slice; ///< Pinned.
  size_t slice_stage, slice_offset, slice_bytes;

  Store store;
  size_t card_bytes;
  Spares* spares; ///< If it has a card.
};

static inline Link* chain_link(const WeirChain* chain, size_t slot, size_t stream)
{
  return &chain->links[slot * (chain->plan->n_stages + 1) + stream];
}

/// Waits for all that a queue holds.
static inline WeirStatus chain_finish(WeirChain* chain, WeirQueue queue, WeirError* error)
{
  chain->backend->mark(chain->card, queue, MARK_NOW);
  return chain->backend->wait(chain->card, MARK_NOW, error);
}

WeirStatus chain_allocate(const WeirChain* chain, Store* store, size_t bytes, Place place,
                          void** memory, WeirError* error);
WeirStatus chain_allocate_frame(const WeirChain* chain, Store* store, const WeirFormat* format,
                                size_t steps, Place place, WeirFrame* frame, WeirError* error);
void chain_release(const WeirChain* chain, Store* store);
void chain_drop_spares(WeirChain* chain);

/// Creates a body whose twin is already chosen, with `card` to enqueue on. An `idle` one only holds
/// state. Destroy it whatever the result.
WeirStatus chain_create_body(const WeirChain* chain, WeirCard* card, Body* body,
                             const WeirSetup* setup, bool idle, WeirError* error);
void chain_destroy_body(const WeirChain* chain, Body* body);

/// Resets it, loads any state, and enqueues the upload.
WeirStatus chain_restart_body(const WeirChain* chain, WeirCard* card, Body* body,
                              const WeirBlob* state, WeirError* error);

static inline void chain_process(Body* body, const WeirFrame* in, WeirFrame* out)
{
  if (body->twin) {
    body->twin->process(&body->card, in, out);
  } else {
    body->cpu.setup->block->process(&body->cpu, in, out);
  }
}

void chain_enqueue_copy(WeirChain* chain, WeirQueue queue, const WeirFormat* format,
                        const WeirFrame* to, const WeirFrame* from);

/// Runs the stage's incoming body on the same input, and mixes its share into `out`.
void chain_blend(WeirChain* chain, Stage* stage, const WeirFrame* in, const WeirFrame* out);

/// Gives a body the other's tuning, and that one its old.
void chain_retune(Body* body, Body* other);

/// Frees every offer, once nothing runs.
void chain_drop_offers(WeirChain* chain);

/// Brings the ring that a stage looks back through up to date with a slot's frame.
void chain_feed_ring(WeirChain* chain, size_t slot, size_t stage);

/// Points a stage's output into the ring that it would be copied to, wherever it fits there.
void chain_aim_at_ring(WeirChain* chain, size_t stage, WeirFrame* out);

void chain_clear_rings(WeirChain* chain);

/// Records a period's work as a graph, if every period's is the same.
void chain_record_graph(WeirChain* chain);

#endif
