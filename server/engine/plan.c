#include "server/engine/plan.h"

#include "dsp/core/util.h"

#include <stdlib.h>

static int64_t scale_up(int64_t steps, size_t times, size_t over)
{
  const int64_t product = steps * (int64_t)times;
  return product / (int64_t)over + (product % (int64_t)over > 0);
}

int64_t weir_stream_steps(const WeirStreamPlan* stream, int64_t source_steps)
{
  return scale_up(source_steps, stream->up, stream->down);
}

int64_t weir_source_steps(const WeirStreamPlan* stream, int64_t stream_steps)
{
  return scale_up(stream_steps, stream->down, stream->up);
}

/// `grain` is what the stage's input always comes in multiples of, and then what its output does.
static WeirStatus add_stage(WeirPlan* plan, const WeirSection* section, size_t* grain,
                            WeirError* error)
{
  const WeirStreamPlan* const in = &plan->streams[plan->n_stages];
  WeirStagePlan* const stage = &plan->stages[plan->n_stages++];
  WeirSetup* const setup = &stage->setup;
  stage->section = section;
  WEIR_TRY(weir_block_configure(setup, section->descriptor, section->values, &in->format, *grain,
                                error));

  const size_t waiting = setup->hop - weir_gcd(*grain, setup->hop);
  const size_t common = weir_gcd(in->up * setup->hop_out, in->down * setup->hop);
  WeirStreamPlan* const out = &plan->streams[plan->n_stages];
  *out = (WeirStreamPlan){
      .format = setup->out,
      .most_steps = (in->most_steps + waiting) / setup->hop * setup->hop_out,
      .up = in->up * setup->hop_out / common,
      .down = in->down * setup->hop / common,
      .latency = (in->latency * setup->hop_out + setup->hop / 2) / setup->hop + setup->latency,
  };
  stage->reblocks = waiting > 0;
  *grain = (stage->reblocks ? 1 : *grain / setup->hop) * setup->hop_out;

  plan->latency = (size_t)weir_source_steps(out, (int64_t)out->latency);
  plan->buffering += (size_t)weir_source_steps(in, (int64_t)waiting);
  plan->history += (size_t)weir_source_steps(in, (int64_t)setup->history);
  plan->state_bytes += setup->state_bytes;
  plan->frame_bytes += weir_frame_bytes(&out->format, out->most_steps);
  return WEIR_OK;
}

static WeirStatus fill(WeirPlan* plan, const WeirConfig* config, const WeirFormat* source,
                       WeirError* error)
{
  plan->stages = calloc(config->n_blocks + 1, sizeof *plan->stages);
  plan->streams = calloc(config->n_blocks + 1, sizeof *plan->streams);
  if (!plan->stages || !plan->streams) {
    return weir_no_memory(error);
  }
  plan->streams[0] =
      (WeirStreamPlan){.format = *source, .most_steps = plan->period, .up = 1, .down = 1};
  plan->frame_bytes = weir_frame_bytes(source, plan->period);

  size_t grain = plan->period;
  for (size_t i = 0; i < config->n_blocks; ++i) {
    const WeirStatus status = add_stage(plan, &config->blocks[i], &grain, error);
    if (status != WEIR_OK) {
      weir_section_locate(config, &config->blocks[i], error);
      return status;
    }
  }
  plan->streams[plan->n_stages].observed = true;
  for (size_t i = 0; i < config->n_sinks; ++i) {
    size_t stream = 0;
    WEIR_TRY(weir_config_sink_stream(config, &config->sinks[i], &stream, error));
    plan->streams[stream].observed = true;
  }
  return WEIR_OK;
}

WeirStatus weir_plan_new(const WeirConfig* config, const WeirFormat* source, size_t period,
                         WeirPlan** plan, WeirError* error)
{
  if (!(*plan = calloc(1, sizeof **plan))) {
    return weir_no_memory(error);
  }
  (*plan)->period = period;
  const WeirStatus status = fill(*plan, config, source, error);
  if (status != WEIR_OK) {
    weir_plan_free(*plan);
    *plan = NULL;
  }
  return status;
}

void weir_plan_free(WeirPlan* plan)
{
  if (!plan) {
    return;
  }
  for (size_t i = 0; i < plan->n_stages; ++i) {
    free(plan->stages[i].setup.design);
  }
  free(plan->stages);
  free(plan->streams);
  free(plan);
}

WeirRoute weir_plan_safe_route(const WeirPlan* plan, size_t channel)
{
  WeirRoute route = {channel, 1.0F};
  for (size_t i = plan->n_stages; i-- > 0;) {
    const WeirSetup* const setup = &plan->stages[i].setup;
    if (!setup->block->safe) {
      return (WeirRoute){0, 0.0F};
    }
    const WeirRoute step = setup->block->safe(setup, route.channel);
    route = (WeirRoute){step.channel, route.gain * step.gain};
  }
  return route;
}
