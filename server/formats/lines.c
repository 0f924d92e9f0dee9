#include "server/formats/lines.h"

#include "server/engine/device.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_BYTES = 1 << 30 };

WeirStatus weir_cannot_open(const char* name, WeirError* error)
{
  const bool has_run_out =
      errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == ENOSPC || errno == EDQUOT;
  weir_error_set(error, "%s%s%s", name ? name : "", name ? ": " : "", strerror(errno));
  return has_run_out ? WEIR_FAILED : WEIR_BAD_INPUT;
}

WeirStatus weir_text_load(const char* path, WeirText* text, WeirError* error)
{
  *text = (WeirText){0};
  struct stat status;
  if (stat(path, &status)) {
    return weir_refuse(error, "%s", strerror(errno));
  }
  if (!S_ISREG(status.st_mode) || !status.st_size || status.st_size > MOST_BYTES) {
    return weir_refuse(error, !S_ISREG(status.st_mode) ? "this is not a regular file"
                              : status.st_size         ? "the file is larger than 1 GiB"
                                                       : "the file is empty");
  }
  // The numbers in it may take twice as much again, and are then copied.
  WEIR_TRY(weir_memory_require(5 * (size_t)status.st_size, error));
  FILE* const file = fopen(path, "rbe");
  if (!file) {
    return weir_cannot_open(NULL, error);
  }
  text->rest = text->bytes = calloc((size_t)status.st_size + 1, 1);
  text->size = text->bytes ? fread(text->bytes, 1, (size_t)status.st_size, file) : 0;
  fclose(file);
  return !text->bytes                           ? weir_no_memory(error)
         : text->size != (size_t)status.st_size ? weir_refuse(error, "it could not be read whole")
                                                : WEIR_OK;
}

bool weir_text_decode(WeirText* text)
{
  unsigned char* const bytes = (unsigned char*)text->bytes;
  const bool big = bytes[0] == 0xFE && bytes[1] == 0xFF;
  const bool wide = big || (bytes[0] == 0xFF && bytes[1] == 0xFE);
  const size_t start = wide ? 2 : strncmp(text->bytes, "\xEF\xBB\xBF", 3) ? 0 : 3;
  for (size_t i = start; i + wide < text->size; i += 1 + wide) {
    const unsigned char low = bytes[i + big];
    if (!(wide && bytes[i + !big]) && low < ' ' && (low < '\t' || low > '\r')) {
      return false;
    }
  }
  size_t size = 0;
  for (size_t i = start; i + wide < text->size; i += 1 + wide) {
    bytes[size++] = wide && bytes[i + !big] ? '?' : bytes[i + big];
  }
  bytes[text->size = size] = '\0';
  return true;
}

char* weir_text_line(WeirText* text)
{
  char* const line = text->rest;
  if (!*line) {
    return NULL;
  }
  char* const end = line + strcspn(line, "\r\n");
  text->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
  *end = '\0';
  ++text->line;
  return line;
}

static locale_t plain_locale;

static void make_plain_locale(void)
{
  plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool weir_text_number(const char* word, double* number)
{
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, make_plain_locale);
  char copy[96];
  if (!plain_locale || snprintf(copy, sizeof copy, "%s", word) >= (int)sizeof copy) {
    return false;
  }
  char* end = strchr(copy, ',');
  if (end) {
    *end = '.';
  }
  *number = strtod_l(copy, &end, plain_locale);
  return end != copy && !*end && isfinite(*number);
}

void weir_path_beside(const char* file, const char* path, char* joined)
{
  const char* const slash = strrchr(file, '/');
  snprintf(joined, PATH_MAX, "%.*s%s", slash && *path != '/' ? (int)(slash - file) + 1 : 0, file,
           path);
}
