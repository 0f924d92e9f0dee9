// The dada sink: a whole stream of voltages as a PSRDADA file.
#include "server/sinks/unattended.h"
#include "server/sinks/voltage_copy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATH };

static const WeirParam params[] = {
    [PATH] = {"path", WEIR_PARAM_PATH, NULL, "The file; `-` is standard output."},
    {0},
};

typedef struct {
  WeirVoltageCopy copy;
  WeirTape tape;
  int64_t written;
} Recorder;

static WeirStatus check(const WeirValue* values, const WeirPlan* plan, size_t stream,
                        WeirError* error)
{
  (void)values;
  const WeirFormat* const format = &plan->streams[stream].format;
  return weir_plan_acquisition(plan) &&
                 (!stream || weir_kind_require(format, WEIR_VOLTAGES, "", error) == WEIR_OK)
             ? WEIR_OK
             : weir_refuse(error, "from: name a source of voltages, or a block before detect");
}

static WeirStatus open_sink(WeirSink* sink, WeirError* error)
{
  Recorder* const self = sink->context = calloc(1, sizeof *self);
  if (!self) {
    return weir_no_memory(error);
  }
  WEIR_TRY(weir_voltage_copy_init(&self->copy, sink, error));
  WEIR_TRY(weir_tape_open(&self->tape, sink, error));
  char header[WEIR_DADA_HEADER_BYTES];
  weir_voltage_copy_header(&self->copy, -sink->shape.lag_s, -1, "", header);
  return weir_result_write(&self->tape.result, header, sizeof header, error);
}

static WeirStatus pump(WeirSink* sink, int64_t end, bool ended, WeirError* error)
{
  (void)ended;
  Recorder* const self = sink->context;
  const int64_t first = self->written;
  self->written = WEIR_MAX(end, first);
  const WeirStatus status =
      self->tape.cut_short
          ? WEIR_OK
          : weir_voltage_copy_write(&self->copy, sink, first, end, &self->tape.result, error);
  return weir_tape_note(&self->tape, sink, status, error);
}

/// Some readers need FILE_SIZE, which is known only now.
static WeirStatus finish(WeirSink* sink, const WeirChain* chain, WeirError* error)
{
  (void)chain;
  Recorder* const self = sink->context;
  char header[WEIR_DADA_HEADER_BYTES];
  weir_voltage_copy_header(&self->copy, -sink->shape.lag_s, self->written, "", header);
  if (!self->tape.cut_short && self->tape.result.seekable &&
      pwrite(self->tape.result.descriptor, header, sizeof header, 0) < 0) {
    return weir_fail(error, "cannot write %s: %s", self->tape.result.path, strerror(errno));
  }
  return weir_tape_commit(&self->tape, error);
}

static void close_sink(WeirSink* sink)
{
  Recorder* const self = sink->context;
  weir_result_discard(&self->tape.result);
  weir_voltage_copy_clear(&self->copy);
  free(self);
}

const WeirSinkType weir_dada_sink = {
    .name = "dada",
    .help =
        "Writes voltages as PSRDADA: the source's as they came, and a block's as floats. What is "
        "missing is zeros.",
    .params = params,
    .check = check,
    .open = open_sink,
    .pump = pump,
    .finish = finish,
    .close = close_sink,
};
