// The candidates sink: gathers what `sift` gives, and writes the folder of results.
#include "server/drivers/spectra.h"
#include "server/formats/findings.h"
#include "server/sinks/unattended.h"

#include <stdlib.h>
#include <string.h>

enum { FOLDER, PLOTS };

static const WeirParam params[] = {
    [FOLDER] = {"folder", WEIR_PARAM_PATH, NULL, "For candidates.csv and the other results."},
    [PLOTS] = {"plots", WEIR_PARAM_INT, "100",
               "How many of the strongest get a picture. 0 draws nothing.", .low = 0, .high = 9999},
    {0},
};

typedef struct {
  char folder[PATH_MAX];
  WeirFindings own;
  WeirFindings* findings;
  WeirPulse pulses[WEIR_MAX_PULSES];
  WeirStamp stamps[WEIR_MAX_PULSES];
  int64_t next;
} Gatherer;

static WeirStatus check(const WeirValue* values, const WeirPlan* plan, size_t stream,
                        WeirError* error)
{
  const WeirFormat* const format = &plan->streams[stream].format;
  WEIR_TRY(weir_kind_require(format, WEIR_CANDIDATES, "sift", error));
  WEIR_TRY(weir_observation_require(&((const WeirSearch*)format->about)->band, error));
  return strcmp(weir_value_text(&values[FOLDER]), "-")
             ? WEIR_OK
             : weir_refuse(error, "the results are a folder, and cannot go to standard output");
}

static WeirStatus open_sink(WeirSink* sink, WeirError* error)
{
  Gatherer* const self = sink->context = calloc(1, sizeof *self);
  if (!self) {
    return weir_no_memory(error);
  }
  const WeirSearch* const search = sink->shape.format.about;
  const WeirObservation* const observation = search->band.origin;
  self->findings = observation->findings ? observation->findings : &self->own;
  WEIR_TRY(weir_fresh_folder(sink, "candidates.csv", self->folder, error));
  // A caller's findings outlive the sink, but not its config.
  self->findings->folder =
      observation->findings ? weir_value_text(&sink->values[FOLDER]) : self->folder;
  self->findings->most_pictures = (size_t)sink->values[PLOTS].number;
  return weir_findings_begin(self->findings, observation->files, observation->n_files, search,
                             sink->config, error);
}

static WeirStatus pump(WeirSink* sink, int64_t end, bool ended, WeirError* error)
{
  (void)ended;
  Gatherer* const self = sink->context;
  const WeirSearch* const search = sink->shape.format.about;
  for (; self->next < end; ++self->next) {
    const WeirFrame frame = {
        {(char*)self->pulses, (char*)self->stamps}, .steps = 1, .first = self->next};
    sink->overruns += !weir_history_read(sink->history, &frame);
    for (size_t i = 0; i < WEIR_MAX_PULSES && self->pulses[i].peak.snr > 0; ++i) {
      const double sample = (double)self->next * search->hop + self->pulses[i].peak.time -
                            sink->shape.lag_s / search->band.sample_s;
      WEIR_TRY(
          weir_findings_add(self->findings, sample, &self->pulses[i], &self->stamps[i], error));
    }
  }
  return WEIR_OK;
}

static WeirStatus finish(WeirSink* sink, const WeirChain* chain, WeirError* error)
{
  Gatherer* const self = sink->context;
  const WeirPlan* const plan = weir_chain_plan(chain);
  size_t excise = sink->stream - 1;
  while (strcmp(plan->stages[excise].setup.out.kind, WEIR_CLEANED) != 0) {
    --excise;
  }
  const WeirSetup* const setup = &plan->stages[excise].setup;
  WeirFormat format;
  WeirMask mask = {setup->out.about};
  WEIR_TRY(setup->block->products->make(weir_chain_instance(chain, excise), &format, &mask.frame,
                                        error));
  mask.bin_s = 1 / format.rate_hz;
  const int64_t length = weir_stream_steps(&plan->streams[excise + 1], sink->length);
  const WeirStatus status = weir_findings_end(self->findings, length, &mask, error);
  free(mask.frame.data[0]);
  return status == WEIR_OK && self->findings == &self->own ? weir_findings_save(&self->own, error)
                                                           : status;
}

static void close_sink(WeirSink* sink)
{
  weir_findings_clear(&((Gatherer*)sink->context)->own);
  free(sink->context);
}

const WeirSinkType weir_candidates_sink = {
    .name = "candidates",
    .help = "Writes a search's tables, pictures and page.",
    .params = params,
    .check = check,
    .open = open_sink,
    .pump = pump,
    .finish = finish,
    .close = close_sink,
};
