#include "dsp/core/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void weir_error_set(WeirError* error, const char* format, ...)
{
  va_list args;
  va_start(args, format);
  vsnprintf(error->text, sizeof error->text, format, args);
  va_end(args);
}

void weir_error_locate(WeirError* error, const char* format, ...)
{
  const WeirError cause = *error;
  va_list args;
  va_start(args, format);
  vsnprintf(error->text, sizeof error->text, format, args);
  va_end(args);
  const size_t used = strlen(error->text);
  const int room = (int)(sizeof error->text - used) - 3;
  if (room > 0) {
    snprintf(error->text + used, sizeof error->text - used, ": %.*s", room, cause.text);
  }
}
