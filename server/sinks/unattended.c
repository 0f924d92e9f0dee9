#include "server/sinks/unattended.h"

#include "server/engine/log.h"
#include "server/formats/text.h"

#include <unistd.h>

WeirStatus weir_fresh_folder(const WeirSink* sink, const char* result, char* folder,
                             WeirError* error)
{
  const WeirAcquisition* const acquisition = weir_plan_acquisition(sink->plan);
  const char* const given = weir_value_text(&sink->values[0]);
  char path[PATH_MAX];
  WEIR_TRY(weir_path_in(given, result, path, error));
  snprintf(folder, PATH_MAX, "%s", given);
  if (!acquisition || !acquisition->streams || access(path, F_OK)) {
    return WEIR_OK;
  }
  for (size_t number = 2; !access(path, F_OK); ++number) {
    char name[32];
    snprintf(name, sizeof name, "run.%zu", number);
    WEIR_TRY(weir_path_in(given, name, folder, error));
    WEIR_TRY(weir_path_in(folder, result, path, error));
  }
  weir_log(WEIR_LOG_INFO, "the results in %s are kept; writing to %s", given, folder);
  return WEIR_OK;
}

bool weir_ride_out(WeirAcquisition* acquisition, const WeirResult* result, const WeirError* error)
{
  // A pipe whose reader has gone ends the run, as it does any program's.
  if (!acquisition || !acquisition->streams || (result && !result->seekable)) {
    return false;
  }
  weir_log(WEIR_LOG_ERROR, "%s; the observation carries on", error->text);
  weir_pipeline_count(acquisition->pipeline, "failed_writes", 1);
  return true;
}

WeirStatus weir_tape_open(WeirTape* tape, const WeirSink* sink, WeirError* error)
{
  tape->acquisition = weir_plan_acquisition(sink->plan);
  return weir_result_open(&tape->result, weir_value_text(&sink->values[0]),
                          sink->live || (tape->acquisition && tape->acquisition->streams), error);
}

WeirStatus weir_tape_note(WeirTape* tape, const WeirSink* sink, WeirStatus status,
                          const WeirError* error)
{
  if (status == WEIR_OK || !tape->acquisition ||
      ++tape->acquisition->tapes_cut_short >= sink->config->n_sinks ||
      !weir_ride_out(tape->acquisition, &tape->result, error)) {
    return status;
  }
  tape->cut_short = true;
  tape->why = *error;
  return WEIR_OK;
}

WeirStatus weir_tape_commit(WeirTape* tape, WeirError* error)
{
  return tape->cut_short ? weir_fail(error, "a recording is cut short: %.1000s", tape->why.text)
                         : weir_result_commit(&tape->result, error);
}
