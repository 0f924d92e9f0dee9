#include "tools/rig.h"

#include "dsp/core/memory.h"
#include "dsp/core/pool.h"
#include "dsp/core/util.h"
#include "server/engine/batch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

WeirStatus rig_open(Rig* rig, const RigSpec* spec, const WeirFormat* format, size_t speakers,
                    WeirError* error)
{
  *rig = (Rig){0};
  WEIR_TRY(weir_config_init(&rig->config, error));
  WeirSection* section = NULL;
  // It is never opened, but must be a driver that every build has.
  WEIR_TRY(weir_config_add(&rig->config, WEIR_SECTION_SOURCE, "room", &section, error));
  for (const char* const* block = spec->before; block && *block; ++block) {
    WEIR_TRY(weir_config_add(&rig->config, WEIR_SECTION_BLOCK, *block, &section, error));
  }
  if (spec->block) {
    WEIR_TRY(weir_config_add(&rig->config, WEIR_SECTION_BLOCK, spec->block, &section, error));
  }
  if (speakers) {
    char references[64];
    snprintf(references, sizeof references, "aec.ref=0-%zu", speakers - 1);
    WEIR_TRY(weir_config_set(&rig->config, references, error));
  }
  for (const char* const* setting = spec->settings; setting && *setting; ++setting) {
    WEIR_TRY(weir_config_set(&rig->config, *setting, error));
  }
  WEIR_TRY(weir_plan_new(&rig->config, format, spec->period, &rig->plan, error));
  rig->pool = weir_pool_new(spec->threads);
  const WeirPlacementRequest request = {spec->device, rig->pool, spec->live, INFINITY};
  return weir_place(rig->plan, &request, &rig->placement, error);
}

void rig_close(Rig* rig)
{
  weir_placement_clear(&rig->placement);
  weir_pool_free(rig->pool);
  weir_plan_free(rig->plan);
  weir_config_clear(&rig->config);
  free(rig->output.data[0]);
}

WeirStatus frame_allocate(WeirFrame* frame, const WeirFormat* format, size_t steps,
                          WeirError* error)
{
  *frame = weir_frame_over(format, steps, weir_alloc(weir_frame_bytes(format, steps)));
  return frame->data[0] ? WEIR_OK : weir_no_memory(error);
}

WeirStatus rig_clear_output(Rig* rig, size_t input_steps, WeirError* error)
{
  const WeirStreamPlan* const stream = weir_plan_output(rig->plan);
  const size_t steps = (size_t)weir_stream_steps(stream, (int64_t)input_steps);
  free(rig->output.data[0]);
  rig->output.data[0] = NULL;
  return frame_allocate(&rig->output, &stream->format, steps, error);
}

void rig_keep(Rig* rig, const WeirFrame* result, int64_t first)
{
  const WeirFormat* const format = &weir_plan_output(rig->plan)->format;
  const int64_t from = WEIR_MAX(first, 0);
  const int64_t to = WEIR_MIN(first + (int64_t)result->steps, (int64_t)rig->output.steps);
  if (from < to) {
    const WeirFrame part =
        weir_frame_slice(format, result, (size_t)(from - first), (size_t)(to - from));
    const WeirFrame place = weir_frame_slice(format, &rig->output, (size_t)from, part.steps);
    weir_frame_copy(format, &place, &part);
  }
}

typedef struct {
  Rig* rig;
  const WeirFrame* input;
  size_t taken;
} Feed;

static WeirStatus read_memory(void* context, const WeirFrame* frame, size_t* steps,
                              WeirError* error)
{
  (void)error;
  Feed* const feed = context;
  const WeirFormat* const format = &feed->rig->plan->streams[0].format;
  *steps = WEIR_MIN(feed->rig->plan->period, feed->input->steps - feed->taken);
  const WeirFrame from = weir_frame_slice(format, feed->input, feed->taken, *steps);
  const WeirFrame to = weir_frame_slice(format, frame, 0, *steps);
  weir_frame_copy(format, frame, NULL);
  weir_frame_copy(format, &to, &from);
  feed->taken += *steps;
  return WEIR_OK;
}

static WeirStatus write_memory(void* context, const WeirChain* chain, size_t slot, int64_t length,
                               WeirError* error)
{
  (void)length;
  (void)error;
  Rig* const rig = ((Feed*)context)->rig;
  const WeirFrame* const result = weir_chain_stream(chain, slot, rig->plan->n_stages);
  rig_keep(rig, result, result->first - (int64_t)weir_plan_output(rig->plan)->latency);
  return WEIR_OK;
}

WeirStatus rig_process(Rig* rig, const WeirFrame* input, WeirError* error)
{
  WEIR_TRY(rig_clear_output(rig, input->steps, error));
  Feed feed = {rig, input, 0};
  const WeirBatchEnds ends = {&feed, read_memory, write_memory};
  return weir_batch_run(rig->placement.chain, WEIR_MAX_SLOTS, &ends, error);
}
