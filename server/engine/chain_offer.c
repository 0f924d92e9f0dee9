// The steering thread's side of a change to a running chain.
#include "server/engine/chain_private.h"

#include "dsp/core/pool.h"
#include "dsp/core/util.h"

#include <stdlib.h>

static const double fade_s = 0.02;

/// The running thread owns the chain's queues, so the new body is set up through others.
static WeirStatus create(WeirChain* chain, Body* body, const WeirSetup* setup,
                         const WeirBlob* state, WeirError* error)
{
  const WeirBackend* const backend = chain->backend;
  if (body->twin && !chain->spares->card) {
    WEIR_TRY(backend->open(chain->card_index, false, &chain->spares->card, error));
  }
  WeirCard* const card = body->twin ? chain->spares->card : NULL;
  weir_pool_go_solo(true);
  WeirStatus status = chain_create_body(chain, card, body, setup, false, error);
  status = status == WEIR_OK ? chain_restart_body(chain, card, body, state, error) : status;
  weir_pool_go_solo(false);
  if (card) {
    WeirError ignored;
    backend->mark(card, WEIR_COMPUTE, MARK_NOW);
    const WeirStatus waited = backend->wait(card, MARK_NOW, status == WEIR_OK ? error : &ignored);
    status = status == WEIR_OK ? waited : status;
  }
  // A card keeps its first error, which need not be the next change's.
  if (card && status != WEIR_OK) {
    backend->close(card);
    chain->spares->card = NULL;
  }
  return status;
}

static WeirStatus replace(WeirChain* chain, WeirOffer* offer, const WeirSetup* setup,
                          const WeirBlob* state, WeirError* error)
{
  const bool on_card = weir_chain_stage_on_card(chain, offer->stage);
  const size_t steps = chain->plan->streams[offer->stage + 1].most_steps;
  WEIR_TRY(
      weir_memory_require(setup->state_bytes + setup->work_bytes + setup->context_bytes, error));
  offer->body.twin = on_card ? chain->backend->twin(setup->block->name) : NULL;
  WEIR_TRY(create(chain, &offer->body, setup, state, error));
  WEIR_TRY(chain_allocate_frame(chain, &offer->store, &setup->out, steps,
                                on_card ? ON_CARD : ON_HOST, &offer->made, error));
  for (size_t i = 0; on_card && i < WEIR_COUNT(offer->pinned); ++i) {
    WEIR_TRY(chain_allocate_frame(chain, &offer->store, &setup->out, steps, ON_HOST_PINNED,
                                  &offer->pinned[i], error));
  }
  // A learner that starts afresh has nothing to filter with, and one in a loop would only hear what
  // the old one does.
  const bool needs_past =
      !setup->block->close_loop && (!setup->block->save || (state && state->size));
  offer->warming = setup->latency + (needs_past ? setup->history / setup->hop * setup->hop_out : 0);
  offer->fading = (size_t)WEIR_MIN(fade_s * setup->out.rate_hz, 4096.0) + 1;
  return WEIR_OK;
}

WeirStatus weir_chain_prepare(WeirChain* chain, size_t stage, WeirTuning* tuning,
                              const WeirBlob* state, WeirOffer** offer, WeirError* error)
{
  if (!(*offer = calloc(1, sizeof **offer))) {
    return weir_no_memory(error);
  }
  const bool is_light = tuning && tuning->is_light;
  const WeirSetup* const setup = tuning ? &tuning->setup : weir_plan_setup(chain->plan, stage);
  (*offer)->stage = stage;
  (*offer)->body.tuning = weir_tuning_share(tuning ? tuning : chain->plan->stages[stage].tuning);
  const WeirStatus status = is_light ? WEIR_OK : replace(chain, *offer, setup, state, error);
  if (status != WEIR_OK) {
    weir_chain_withdraw(chain, *offer);
    *offer = NULL;
  }
  return status;
}

void weir_chain_withdraw(WeirChain* chain, WeirOffer* offer)
{
  if (offer) {
    chain_destroy_body(chain, &offer->body);
    chain_release(chain, &offer->store);
    free(offer);
  }
}

void weir_chain_post(WeirChain* chain, WeirOffer* offer)
{
  Stage* const stage = &chain->stages[offer->stage];
  WeirOffer* stale = atomic_exchange(&stage->offered, NULL);
  stage->outstanding += !stale;
  if (stale && stale->fading && !offer->fading) {
    // The light tuning was meant for the body that is still on its way.
    chain_retune(&stale->body, &offer->body);
    WeirOffer* const whole = stale;
    stale = offer;
    offer = whole;
  }
  atomic_store(&stage->offered, offer);
  weir_chain_withdraw(chain, stale);
  weir_chain_collect(chain);
}

void weir_chain_collect(WeirChain* chain)
{
  for (WeirOffer *offer = atomic_exchange(&chain->spent, NULL), *next = NULL; offer; offer = next) {
    next = offer->next;
    --chain->stages[offer->stage].outstanding;
    weir_chain_withdraw(chain, offer);
  }
}

void chain_drop_offers(WeirChain* chain)
{
  weir_chain_collect(chain);
  for (size_t i = 0; i < chain->plan->n_stages; ++i) {
    weir_chain_withdraw(chain, atomic_load(&chain->stages[i].offered));
    weir_chain_withdraw(chain, chain->stages[i].incoming);
  }
}

WeirStatus weir_chain_update(WeirChain* chain, size_t index, const WeirSetup* fresh, bool* taken,
                             WeirError* error)
{
  Stage* const stage = &chain->stages[index];
  weir_chain_collect(chain);
  WeirOffer* const waiting = atomic_exchange(&stage->offered, NULL);
  Body* const body = waiting && waiting->fading                ? &waiting->body
                     : stage->outstanding == (waiting != NULL) ? &stage->body
                                                               : NULL;
  *taken = false;
  const WeirStatus status = !body        ? WEIR_OK
                            : body->twin ? body->twin->update(&body->card, fresh, taken, error)
                                         : fresh->block->update(&body->cpu, fresh, taken, error);
  atomic_store(&stage->offered, waiting);
  return status;
}

void weir_chain_freeze(WeirChain* chain, size_t stage, bool frozen)
{
  atomic_store(&chain->stages[stage].frozen, frozen);
}

bool weir_chain_frozen(const WeirChain* chain, size_t stage)
{
  return atomic_load(&chain->stages[stage].frozen);
}
