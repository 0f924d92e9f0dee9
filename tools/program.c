#include "tools/program.h"

#include "server/engine/log.h"
#include "tools/command.h"
#include "tools/fold_picture.h"
#include "tools/search.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/// jansson leaves out whatever it has no memory for, and carries on.
static atomic_bool json_fell_short;

static void* allocate_for_json(size_t bytes)
{
  void* const memory = malloc(bytes);
  if (!memory) {
    json_fell_short = true;
  }
  return memory;
}

WeirStatus json_require_whole(WeirError* error)
{
  return json_fell_short ? weir_no_memory(error) : WEIR_OK;
}

void print_json(json_t* value)
{
  if (!json_fell_short) {
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
  }
  json_decref(value);
}

void program_begin(void)
{
  // A closed pipe or a file-size limit is then a failed write, with a message.
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  json_set_alloc_funcs(allocate_for_json, free);
  weir_findings_painter = search_painter;
  weir_profile_painter = fold_painter;
}

int program_end(WeirStatus status, WeirError* error)
{
  if (fflush(stdout) && errno != EPIPE && status == WEIR_OK) {
    status = weir_fail(error, "cannot write to standard output: %s", strerror(errno));
  }
  if (json_fell_short && status != WEIR_FAILED) {
    status = weir_no_memory(error);
  }
  if (status != WEIR_OK) {
    weir_log(WEIR_LOG_ERROR, "%s", error->text);
  }
  return (int)status;
}
