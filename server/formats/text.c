#include "server/formats/text.h"

#include "server/engine/log.h"

#include <string.h>

typedef struct {
  WeirResult* result;
  WeirStatus status;
  WeirError* error;
} Destination;

static ssize_t write_bytes(void* context, const char* bytes, size_t size)
{
  Destination* const to = context;
  if (to->status == WEIR_OK) {
    to->status = weir_result_write(to->result, bytes, size, to->error);
  }
  return (ssize_t)size;
}

WeirStatus weir_text_add(WeirResult* result, WeirPrinter* print, const void* context,
                         WeirError* error)
{
  Destination to = {result, .error = error};
  FILE* const stream = fopencookie(&to, "w", (cookie_io_functions_t){.write = write_bytes});
  if (!stream) {
    return weir_no_memory(error);
  }
  print(stream, context);
  fclose(stream);
  return to.status;
}

WeirStatus weir_text_save(const char* path, WeirPrinter* print, const void* context,
                          WeirError* error)
{
  WeirResult result;
  WEIR_TRY(weir_result_open(&result, path, false, error));
  WeirStatus status = weir_text_add(&result, print, context, error);
  status = status == WEIR_OK ? weir_result_commit(&result, error) : status;
  weir_result_discard(&result);
  return status;
}

void weir_print_cell(FILE* stream, const char* text)
{
  char plain[4 * PATH_MAX];
  weir_printable(text, plain, sizeof plain);
  const char lead = plain[strspn(plain, " ")];
  const bool formula = lead && strchr("=+-@", lead) && strcmp(plain, "-") != 0;
  const char* const quote = strpbrk(plain, ",\";") ? "\"" : "";
  fprintf(stream, "%s%s", quote, formula ? "'" : "");
  for (const char* at = plain; *at; ++at) {
    fprintf(stream, *at == '"' ? "\"%c" : "%c", *at);
  }
  fputs(quote, stream);
}

void weir_print_html(FILE* stream, const char* text)
{
  char plain[4 * PATH_MAX];
  for (const char* at = weir_printable(text, plain, sizeof plain); *at; ++at) {
    fprintf(stream, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
  }
}

WeirStatus weir_path_in(const char* folder, const char* name, char* path, WeirError* error)
{
  return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX
             ? WEIR_OK
             : weir_refuse(error, "%.200s: the path is too long", folder);
}
