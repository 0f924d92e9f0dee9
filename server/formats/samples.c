#include "server/formats/samples.h"

#include "server/engine/log.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/// Endings that SDR programs give raw files.
static const char* const raw_endings[][2] = {
    {".cf32", "cf32"}, {".fc32", "cf32"}, {".cfile", "cf32"}, {".cf64", "cf64"}, {".ci16", "ci16"},
    {".cs16", "ci16"}, {".sc16", "ci16"}, {".ci8", "ci8"},    {".cs8", "ci8"},   {".cu8", "cu8"},
};

bool weir_ends_with(const char* text, const char* ending)
{
  return strlen(text) >= strlen(ending) &&
         !strcasecmp(text + strlen(text) - strlen(ending), ending);
}

WeirStatus weir_datatype_parse(const char* text, WeirDatatype* type, WeirError* error)
{
  char* end = NULL;
  const bool named = strlen(text) > 2 && strchr("cCrR", text[0]) && strchr("fFiIuU", text[1]);
  const long bits = named ? strtol(text + 2, &end, 10) : 0;
  const char kind = (char)(named ? text[1] | 0x20 : 0);
  const bool sized = bits == 32 || bits == 64 || (kind != 'f' && (bits == 8 || bits == 16));
  if (!sized || (*end && strcasecmp(end, "_le") != 0 && strcasecmp(end, "_be") != 0)) {
    return weir_refuse(error, "\"%.80s\" is not a datatype such as cf32, ci16, cu8 or ri16_be",
                       text);
  }
  const double full = kind == 'f' ? 1 : ldexp(1, (int)bits - 1);
  *type = (WeirDatatype){.kind = kind,
                         .size = (size_t)bits / 8,
                         .is_complex = (text[0] | 0x20) == 'c',
                         .big_endian = !strcasecmp(end, "_be"),
                         .centre = kind == 'u' ? full : 0,
                         .scale = 1 / full};
  return WEIR_OK;
}

WeirSamples* weir_samples_add(WeirSampleList* list)
{
  WeirSamples* const items = realloc(list->items, (list->count + 1) * sizeof *items);
  if (!items) {
    return NULL;
  }
  list->items = items;
  return memset(&items[list->count++], 0, sizeof *items);
}

WeirStatus weir_samples_count(WeirSamples* samples, int64_t trailing, WeirError* error)
{
  const int64_t each = (int64_t)weir_datatype_bytes(&samples->type);
  const int64_t size = samples->bytes.size - samples->offset - trailing;
  samples->count = samples->bytes.size < 0 ? -1 : size / each;
  if (samples->bytes.size >= 0 && size < each) {
    return weir_refuse(error, "%s: holds no samples", samples->bytes.name);
  }
  if (samples->bytes.size >= 0 && size % each) {
    weir_log(WEIR_LOG_WARNING,
             "%s: ends within a sample, which is left out; is the datatype right?",
             samples->bytes.name);
  }
  return WEIR_OK;
}

static const char* datatype_of_name(const char* path)
{
  for (size_t i = 0; i < WEIR_COUNT(raw_endings); ++i) {
    if (weir_ends_with(path, raw_endings[i][0])) {
      return raw_endings[i][1];
    }
  }
  return "";
}

static WeirStatus open_raw(WeirSamples* samples, const char* datatype, WeirError* error)
{
  if (!*datatype && weir_ends_with(samples->bytes.name, ".npz")) {
    return weir_refuse(error, "%s: is a zip archive of .npy files; unzip it, and name one",
                       samples->bytes.name);
  }
  if (!*datatype) {
    return weir_refuse(error,
                       "%s: not a .npy, MATLAB or SigMF file; if it is raw IQ, give its datatype, "
                       "such as cf32, ci16 or cu8",
                       samples->bytes.name);
  }
  WEIR_TRY(weir_datatype_parse(datatype, &samples->type, error));
  if (samples->type.kind == 'u' && samples->type.size == 1) {
    samples->type.centre = 127.5; // As an RTL-SDR has it.
  }
  return weir_samples_count(samples, 0, error);
}

bool weir_samples_known(const char* path)
{
  return weir_ends_with(path, ".npy") || weir_ends_with(path, ".mat") || weir_sigmf_known(path) ||
         *datatype_of_name(path);
}

WeirStatus weir_samples_open(WeirSampleList* list, const char* path, const char* datatype,
                             const char* variable, WeirError* error)
{
  if (weir_sigmf_known(path) && !(*datatype && weir_ends_with(path, ".sigmf-data"))) {
    return weir_sigmf_open(list, path, error);
  }
  WeirSamples* const samples = weir_samples_add(list);
  if (!samples) {
    return weir_no_memory(error);
  }
  WEIR_TRY(weir_bytes_open(&samples->bytes, path, error));
  if (!memcmp(samples->bytes.start, "\x93NUMPY", 6) || weir_ends_with(path, ".npy")) {
    return weir_npy_read(samples, error);
  }
  if (!memcmp(samples->bytes.start, "MATLAB", 6) || weir_ends_with(path, ".mat")) {
    return weir_mat_read(samples, variable, error);
  }
  return open_raw(samples, *datatype ? datatype : datatype_of_name(path), error);
}

void weir_samples_clear(WeirSampleList* list)
{
  for (size_t i = 0; i < list->count; ++i) {
    weir_bytes_close(&list->items[i].bytes);
  }
  free(list->items);
  *list = (WeirSampleList){0};
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DECODE(Type)                                                                               \
  for (size_t i = 0; i < count; ++i) {                                                             \
    Type value;                                                                                    \
    memcpy(&value, from + i * sizeof value, sizeof value);                                         \
    to[i] = (float)(((double)value - centre) * scale);                                             \
  }                                                                                                \
  break
// NOLINTEND(bugprone-macro-parentheses)

static void decode(const WeirDatatype* type, char* from, float* to, size_t count)
{
  const double centre = type->centre;
  const double scale = type->scale;
  const bool swaps = type->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
  for (char* value = from; swaps && value < from + count * type->size; value += type->size) {
    for (size_t low = 0, high = type->size - 1; low < high; ++low, --high) {
      const char kept = value[low];
      value[low] = value[high];
      value[high] = kept;
    }
  }
  switch ((int)type->size + (type->kind == 'f' ? 10 : type->kind == 'u' ? 20 : 0)) {
  case 1:
    DECODE(int8_t);
  case 2:
    DECODE(int16_t);
  case 4:
    DECODE(int32_t);
  case 8:
    DECODE(int64_t);
  case 14:
    memcpy(to, from, count * sizeof *to);
    break;
  case 18:
    DECODE(double);
  case 21:
    DECODE(uint8_t);
  case 22:
    DECODE(uint16_t);
  case 24:
    DECODE(uint32_t);
  default:
    DECODE(uint64_t);
  }
}

WeirStatus weir_samples_read(WeirSamples* samples, int64_t first, WeirComplex* to, size_t* count,
                             WeirError* error)
{
  enum { CHUNK_BYTES = 1 << 16 };
  char chunk[CHUNK_BYTES];
  const size_t each = weir_datatype_bytes(&samples->type);
  const size_t wanted =
      samples->count < 0 ? *count
                         : (size_t)WEIR_MIN((int64_t)*count, WEIR_MAX(samples->count - first, 0));
  *count = 0;
  for (bool more = true; more && *count < wanted;) {
    const size_t asked = WEIR_MIN((wanted - *count) * each, (size_t)CHUNK_BYTES);
    size_t size = asked;
    WEIR_TRY(weir_bytes_read(&samples->bytes,
                             samples->offset + (first + (int64_t)*count) * (int64_t)each, chunk,
                             &size, error));
    float* const values = (float*)(to + *count);
    decode(&samples->type, chunk, values, size / samples->type.size);
    for (size_t i = samples->type.is_complex ? 0 : size / each; i-- > 0;) {
      values[2 * i] = values[i];
      values[2 * i + 1] = 0;
    }
    *count += size / each;
    more = size == asked;
  }
  if (*count < wanted && samples->count >= 0) {
    return weir_refuse(error, "%s: is cut short at sample %lld of %lld", samples->bytes.name,
                       (long long)first + (long long)*count, (long long)samples->count);
  }
  return WEIR_OK;
}
