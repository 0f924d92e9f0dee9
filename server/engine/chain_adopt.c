// The running thread's side of a change: taking it up, and fading a new instance in.
#include "server/engine/chain_private.h"

#include "dsp/core/util.h"

/// How long changes must have stopped before a graph is worth recording again.
static const double settle_s = 0.5;

void chain_retune(Body* body, Body* other)
{
  WeirTuning* const old = body->tuning;
  body->tuning = other->tuning;
  other->tuning = old;
  body->cpu.setup = &body->tuning->setup;
  body->card.setup = body->twin ? body->cpu.setup : NULL;
}

/// Makes the change, and sends the offer back with what it has replaced.
static void complete(WeirChain* chain, Stage* stage, WeirOffer* offer)
{
  if (chain->card && chain->n_slots > 1) {
    WeirError again_at_wait;
    chain_finish(chain, WEIR_COMPUTE, &again_at_wait);
  }
  if (offer->fading) {
    const Body old = stage->body;
    stage->body = offer->body;
    stage->body.cpu.length = stage->body.card.length = old.cpu.length;
    offer->body = old;
    if (chain->slice_stage == offer->stage) {
      chain->slice_offset = chain->slice_bytes = 0;
    }
  } else {
    chain_retune(&stage->body, &offer->body);
  }
  offer->next = atomic_load(&chain->spent);
  while (!atomic_compare_exchange_weak(&chain->spent, &offer->next, offer)) {
  }
}

/// Whether anything about the stage has changed, or is changing.
static bool adopt(WeirChain* chain, Stage* stage)
{
  const bool held = stage->holds;
  stage->holds = atomic_load_explicit(&stage->frozen, memory_order_relaxed);
  WeirOffer* offer = stage->incoming;
  const bool changing = offer || atomic_load_explicit(&stage->offered, memory_order_relaxed);
  if (offer && (offer->done >= offer->warming + offer->fading || !chain->has_run)) {
    stage->incoming = NULL;
    complete(chain, stage, offer);
  }
  if (changing && !stage->incoming && (offer = atomic_exchange(&stage->offered, NULL))) {
    if (offer->fading && chain->has_run) {
      stage->incoming = offer;
    } else {
      complete(chain, stage, offer);
    }
  }
  return changing || held != stage->holds;
}

void weir_chain_adopt(WeirChain* chain)
{
  const WeirPlan* const plan = chain->plan;
  chain->unsettled -= chain->unsettled > 1;
  for (size_t i = 0; i < plan->n_stages; ++i) {
    if (adopt(chain, &chain->stages[i]) && chain->graph) {
      chain->unsettled = 2 + (size_t)(settle_s * plan->streams[0].format.rate_hz) / plan->period;
    }
  }
}

void weir_chain_adopt_all(WeirChain* chain)
{
  const bool has_run = chain->has_run;
  chain->has_run = false;
  weir_chain_adopt(chain);
  chain->has_run = has_run;
}

void weir_chain_settle(WeirChain* chain)
{
  if (chain->unsettled == 1) {
    chain->backend->forget(chain->card, chain->graph);
    chain_record_graph(chain);
    chain->unsettled = 0;
  }
}

/// Moves `old` toward `fresh`.
static void mix(const WeirOffer* offer, const WeirPlane* plane, const WeirFrame* old,
                const WeirFrame* fresh)
{
  const size_t width = weir_plane_bytes(plane, 1) / sizeof(float);
  const size_t rows = weir_plane_rows(plane);
  for (size_t step = 0; step < old->steps; ++step) {
    const double gone =
        ((double)(offer->done + step + 1) - (double)offer->warming) / (double)offer->fading;
    const float share = weir_fade_share(gone);
    for (size_t row = 0; row < rows; ++row) {
      float* const to = weir_audio_row(old, row) + step * width;
      const float* const from = weir_audio_row(fresh, row) + step * width;
      for (size_t i = 0; i < width; ++i) {
        to[i] = (1 - share) * to[i] + share * from[i];
      }
    }
  }
}

void chain_blend(WeirChain* chain, Stage* stage, const WeirFrame* in, const WeirFrame* out)
{
  WeirOffer* const offer = stage->incoming;
  const WeirSetup* const setup = offer->body.cpu.setup;
  const WeirFormat* const format = &setup->out;
  WeirFrame given = *in;
  WeirFrame made =
      weir_frame_slice(format, &offer->made, 0, in->steps / setup->hop * setup->hop_out);
  given.flags |= offer->done < offer->warming ? WEIR_FRAME_REPLAY : 0;
  made.first = out->first;
  offer->body.card.stream = stage->body.card.stream;
  chain_process(&offer->body, &given, &made);

  const bool is_heard = offer->done + out->steps > offer->warming;
  if (is_heard && offer->body.twin) {
    // A fade is short and rare, so it is mixed on the host, and no back end needs a kernel for it.
    const WeirFrame old = weir_frame_slice(format, &offer->pinned[0], 0, out->steps);
    const WeirFrame fresh = weir_frame_slice(format, &offer->pinned[1], 0, out->steps);
    WeirError again_at_wait;
    made.steps = out->steps;
    chain_enqueue_copy(chain, WEIR_COMPUTE, format, &old, out);
    chain_enqueue_copy(chain, WEIR_COMPUTE, format, &fresh, &made);
    chain_finish(chain, WEIR_COMPUTE, &again_at_wait);
    mix(offer, format->planes, &old, &fresh);
    chain_enqueue_copy(chain, WEIR_COMPUTE, format, out, &old);
  } else if (is_heard) {
    mix(offer, format->planes, out, &made);
  }
  offer->done += out->steps;
}
