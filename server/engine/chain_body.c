// Making and unmaking a block's instance, and the memory that it takes.
#include "server/engine/chain_private.h"

#include "dsp/core/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static void* allocate_on_card(const WeirChain* chain, size_t bytes, Place place)
{
  Spares* const spares = chain->spares;
  for (size_t i = 0; i < spares->count; ++i) {
    const Allocation spare = spares->allocations[i];
    if (spare.bytes == bytes && spare.place == place) {
      memmove(&spares->allocations[i], &spares->allocations[i + 1],
              (--spares->count - i) * sizeof spare);
      return spare.memory;
    }
  }
  return chain->backend->allocate(chain->card, bytes + !bytes, place != ON_CARD);
}

static void release_on_card(const WeirChain* chain, Allocation allocation)
{
  chain->backend->release(chain->card, allocation.memory, allocation.place != ON_CARD);
}

/// The oldest spare makes room.
static void keep_spare(const WeirChain* chain, Allocation allocation)
{
  Spares* const spares = chain->spares;
  if (spares->count == MOST_SPARES) {
    release_on_card(chain, spares->allocations[0]);
    memmove(spares->allocations, spares->allocations + 1, --spares->count * sizeof allocation);
  }
  spares->allocations[spares->count++] = allocation;
}

void chain_drop_spares(WeirChain* chain)
{
  Spares* const spares = chain->spares;
  for (size_t i = 0; spares && i < spares->count; ++i) {
    release_on_card(chain, spares->allocations[i]);
  }
  if (spares && spares->card) {
    chain->backend->close(spares->card);
  }
  free(spares);
}

WeirStatus chain_allocate(const WeirChain* chain, Store* store, size_t bytes, Place place,
                          void** memory, WeirError* error)
{
  assert(place == ON_HOST || chain->backend);
  Allocation* const list = realloc(store->allocations, (store->count + 1) * sizeof *list);
  if (!list) {
    return weir_no_memory(error);
  }
  store->allocations = list;
  *memory = place == ON_HOST ? weir_alloc(bytes) : allocate_on_card(chain, bytes, place);
  if (!*memory) {
    return weir_fail(error, "out of memory on the %s, asking for %.1f MiB",
                     place == ON_CARD ? "card" : "host", (double)bytes / 0x1p20);
  }
  list[store->count++] = (Allocation){*memory, place, bytes};
  store->card_bytes += place == ON_CARD ? bytes : 0;
  return WEIR_OK;
}

WeirStatus chain_allocate_frame(const WeirChain* chain, Store* store, const WeirFormat* format,
                                size_t steps, Place place, WeirFrame* frame, WeirError* error)
{
  void* memory = NULL;
  WEIR_TRY(chain_allocate(chain, store, weir_frame_bytes(format, steps), place, &memory, error));
  *frame = weir_frame_over(format, steps, memory);
  return WEIR_OK;
}

void chain_release(const WeirChain* chain, Store* store)
{
  for (size_t i = 0; i < store->count; ++i) {
    const Allocation allocation = store->allocations[i];
    if (allocation.place == ON_HOST) {
      free(allocation.memory);
    } else {
      (allocation.bytes > LARGEST_SPARE ? release_on_card : keep_spare)(chain, allocation);
    }
  }
  free(store->allocations);
}

WeirStatus chain_create_body(const WeirChain* chain, WeirCard* card, Body* body,
                             const WeirSetup* setup, bool idle, WeirError* error)
{
  Store* const store = &body->store;
  WEIR_TRY(chain_allocate(chain, store, setup->state_bytes, ON_HOST, &body->cpu.state, error));
  if (setup->work_bytes && !idle) {
    WEIR_TRY(chain_allocate(chain, store, setup->work_bytes, body->twin ? ON_CARD : ON_HOST,
                            body->twin ? &body->card.work : &body->cpu.work, error));
  }
  body->cpu.setup = setup;
  body->cpu.pool = chain->pool;
  body->cpu.idle = idle || body->twin;
  if (setup->block->create) {
    WEIR_TRY(setup->block->create(&body->cpu, error));
  }
  if (!body->twin) {
    return WEIR_OK;
  }
  WEIR_TRY(chain_allocate(chain, store, setup->state_bytes, ON_CARD, &body->card.state, error));
  body->card.setup = setup;
  body->card.stream = chain->backend->stream(card);
  return body->twin->create ? body->twin->create(&body->card, error) : WEIR_OK;
}

void chain_destroy_body(const WeirChain* chain, Body* body)
{
  if (body->card.setup && body->twin->destroy) {
    body->twin->destroy(&body->card);
  }
  if (body->cpu.setup && body->cpu.setup->block->destroy) {
    body->cpu.setup->block->destroy(&body->cpu);
  }
  chain_release(chain, &body->store);
  weir_tuning_release(body->tuning);
}

WeirStatus chain_restart_body(const WeirChain* chain, WeirCard* card, Body* body,
                              const WeirBlob* state, WeirError* error)
{
  const WeirSetup* const setup = body->cpu.setup;
  weir_block_reset(&body->cpu);
  const WeirStatus status =
      state && state->size ? setup->block->load(&body->cpu, state, error) : WEIR_OK;
  if (body->twin) {
    chain->backend->copy(card, WEIR_COMPUTE, body->card.state, 0, body->cpu.state, 0,
                         setup->state_bytes, 1);
  }
  if (body->card.work) {
    chain->backend->copy(card, WEIR_COMPUTE, body->card.work, 0, NULL, 0, setup->work_bytes, 1);
  }
  return status;
}
