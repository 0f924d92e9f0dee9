// SigMF: a recording (NAME.sigmf-meta beside NAME.sigmf-data), a collection of them, or an archive
// that holds either.
#include "dsp/core/format.h"
#include "server/engine/device.h"
#include "server/engine/log.h"
#include "server/formats/samples.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char meta_ending[] = ".sigmf-meta";
static const char data_ending[] = ".sigmf-data";
static const char collection_ending[] = ".sigmf-collection";

/// Annotations take about this many times their size once they are parsed.
enum { JSON_GROWTH = 16 };

/// Where the files are.
typedef struct {
  const char* archive; ///< NULL for the file system.
  char* members;
  WeirSampleList* list;
} Shelf;

static bool is_archive(const char* path)
{
  return weir_ends_with(path, ".sigmf") || weir_ends_with(path, ".sigmf.gz") ||
         weir_ends_with(path, ".sigmf.xz") || weir_ends_with(path, ".sigmf.zip");
}

static bool is_base_name(const char* path)
{
  char meta[PATH_MAX];
  snprintf(meta, sizeof meta, "%s%s", path, meta_ending);
  return access(path, F_OK) != 0 && access(meta, F_OK) == 0;
}

bool weir_sigmf_known(const char* path)
{
  return weir_ends_with(path, meta_ending) || weir_ends_with(path, data_ending) ||
         weir_ends_with(path, collection_ending) || is_archive(path) || is_base_name(path);
}

static WeirStatus open_bytes(const Shelf* shelf, const char* name, WeirBytes* bytes,
                             WeirError* error)
{
  return shelf->archive ? weir_bytes_open_member(bytes, shelf->archive, name, error)
                        : weir_bytes_open(bytes, name, error);
}

static WeirStatus load_json(const Shelf* shelf, const char* name, json_t** root, WeirError* error)
{
  WeirBytes bytes;
  WeirStatus status = open_bytes(shelf, name, &bytes, error);
  status = status == WEIR_OK ? weir_bytes_load(&bytes, error) : status;
  if (status == WEIR_OK &&
      (status = weir_memory_require(JSON_GROWTH * (size_t)bytes.size, error)) != WEIR_OK) {
    weir_error_locate(error, "%s", bytes.name);
  }
  if (status == WEIR_OK) {
    const size_t mark = strncmp(bytes.memory, "\xEF\xBB\xBF", 3) ? 0 : 3;
    json_error_t why;
    errno = 0;
    if (!(*root = json_loadb(bytes.memory + mark, (size_t)bytes.size - mark,
                             JSON_DECODE_INT_AS_REAL, &why))) {
      status = errno == ENOMEM
                   ? weir_no_memory(error)
                   : weir_refuse(error, "%s:%d:%d: %s", bytes.name, why.line, why.column, why.text);
    }
  }
  weir_bytes_close(&bytes);
  return status;
}

/// Leaves `value` alone if the key is absent.
static WeirStatus read_number(const json_t* object, const char* key, double low, double high,
                              double* value, WeirError* error)
{
  const json_t* const entry = json_object_get(object, key);
  if (!entry) {
    return WEIR_OK;
  }
  *value = json_number_value(entry);
  return json_is_number(entry) && *value >= low && *value <= high
             ? WEIR_OK
             : weir_refuse(error, "%s is not a number from %g to %g", key, low, high);
}

/// A capture's `core:datetime` is that of its `core:sample_start`, which counts from `first`.
static WeirStatus read_start(const json_t* capture, double first, WeirSamples* samples,
                             WeirError* error)
{
  const char* const text = json_string_value(json_object_get(capture, "core:datetime"));
  if (text && !weir_instant_parse(text, &samples->start)) {
    weir_log(WEIR_LOG_WARNING, "core:datetime, \"%.80s\", is not a time, and is left out", text);
    samples->start = (WeirInstant){0};
  }
  double index = first;
  WEIR_TRY(read_number(capture, "core:sample_start", 0, 0x1p63, &index, error));
  // Some writers count from the file's start whatever `core:offset` is.
  const double lead = index >= first ? index - first : index;
  if (lead > 0) {
    samples->start = lead < 1e9 * samples->rate_hz
                         ? weir_instant_add(samples->start, -lead / samples->rate_hz)
                         : (WeirInstant){0};
  }
  return WEIR_OK;
}

/// The samples that were not recorded before a capture; NaN if it does not say.
static double lost_before(const json_t* capture)
{
  const json_t* const index = json_object_get(capture, "core:global_index");
  return index ? json_number_value(index) -
                     json_number_value(json_object_get(capture, "core:sample_start"))
               : NAN;
}

static WeirStatus read_captures(const json_t* captures, const char* name, WeirSamples* samples,
                                WeirError* error)
{
  bool has_gaps = false;
  bool retunes = false;
  double lost = fmax(lost_before(json_array_get(captures, 0)), 0);
  for (size_t i = 0; i < json_array_size(captures); ++i) {
    const json_t* const capture = json_array_get(captures, i);
    double header = 0;
    double carrier_hz = samples->carrier_hz;
    WEIR_TRY(read_number(capture, "core:header_bytes", 0, 1e15, &header, error));
    WEIR_TRY(read_number(capture, "core:frequency", -1e15, 1e15, &carrier_hz, error));
    if (i && header > 0) {
      return weir_refuse(error, "capture %zu has core:header_bytes, which only the first may have",
                         i);
    }
    samples->offset += (int64_t)header;
    retunes |= i && carrier_hz != samples->carrier_hz;
    samples->carrier_hz = carrier_hz;
    has_gaps |= lost_before(capture) > lost;
    lost = fmax(lost, lost_before(capture));
  }
  samples->carrier_hz = retunes ? 0 : fmax(samples->carrier_hz, 0);
  if (has_gaps || retunes) {
    weir_log(WEIR_LOG_WARNING, "%s: its captures %s, but are read as one unbroken run", name,
             has_gaps ? "have samples missing between them" : "are at different frequencies");
  }
  return WEIR_OK;
}

static WeirStatus read_meta(const json_t* root, const char* name, WeirSamples* samples,
                            double* trailing, WeirError* error)
{
  const json_t* const global = json_object_get(root, "global");
  const char* const datatype = json_string_value(json_object_get(global, "core:datatype"));
  if (!datatype) {
    return weir_refuse(error, "global has no core:datatype");
  }
  WEIR_TRY(weir_datatype_parse(datatype, &samples->type, error));
  double channels = 1;
  double first = 0;
  WEIR_TRY(read_number(global, "core:num_channels", 1, WEIR_MAX_CHANNELS, &channels, error));
  WEIR_TRY(read_number(global, "core:sample_rate", 0, 1e15, &samples->rate_hz, error));
  WEIR_TRY(read_number(global, "core:trailing_bytes", 0, 1e15, trailing, error));
  WEIR_TRY(read_number(global, "core:offset", 0, 0x1p63, &first, error));
  if (channels != floor(channels)) {
    return weir_refuse(error, "core:num_channels, %g, is not a whole number", channels);
  }
  samples->channels = (size_t)channels;
  const json_t* const captures = json_object_get(root, "captures");
  WEIR_TRY(read_start(json_array_get(captures, 0), first, samples, error));
  return read_captures(captures, name, samples, error);
}

/// Of `path`, with its slash.
static int folder_length(const char* path)
{
  return strrchr(path, '/') ? (int)(strrchr(path, '/') - path) + 1 : 0;
}

static WeirStatus open_recording(const Shelf* shelf, const char* meta, WeirError* error)
{
  WeirSamples* const samples = weir_samples_add(shelf->list);
  if (!samples) {
    return weir_no_memory(error);
  }
  samples->container = WEIR_SIGMF;
  json_t* root = NULL;
  WEIR_TRY(load_json(shelf, meta, &root, error));
  char data[PATH_MAX];
  const char* const dataset =
      json_string_value(json_object_get(json_object_get(root, "global"), "core:dataset"));
  snprintf(data, sizeof data, "%.*s%s",
           dataset ? folder_length(meta) : (int)(strlen(meta) - strlen(meta_ending)), meta,
           dataset ? dataset + folder_length(dataset) : data_ending);
  double trailing = 0;
  const WeirStatus status = read_meta(root, meta, samples, &trailing, error);
  const bool is_bare =
      json_is_true(json_object_get(json_object_get(root, "global"), "core:metadata_only"));
  json_decref(root);
  if (status != WEIR_OK) {
    weir_error_locate(error, "%s%s%s", shelf->archive ? shelf->archive : "",
                      shelf->archive ? ": " : "", meta);
    return status;
  }
  const WeirStatus opened = open_bytes(shelf, data, &samples->bytes, error);
  return opened == WEIR_OK ? weir_samples_count(samples, (int64_t)trailing, error)
         : is_bare         ? weir_refuse(error, "%s: is core:metadata_only, with no samples", meta)
                           : opened;
}

/// A collection's recording lies beside it or, in an archive, in any folder.
static void find_stream(const Shelf* shelf, const char* collection, const char* name, char* meta)
{
  const int folder = folder_length(collection);
  snprintf(meta, PATH_MAX, "%.*s%s%s", folder, collection, name,
           weir_ends_with(name, meta_ending) ? "" : meta_ending);
  for (const char* member = shelf->members; member && *member; member += strlen(member) + 1) {
    if (!strcmp(member + folder_length(member), meta + folder)) {
      snprintf(meta, PATH_MAX, "%s", member);
      return;
    }
  }
}

static WeirStatus open_collection(const Shelf* shelf, const char* path, WeirError* error)
{
  json_t* root = NULL;
  WEIR_TRY(load_json(shelf, path, &root, error));
  const json_t* const streams =
      json_object_get(json_object_get(root, "collection"), "core:streams");
  const size_t count = json_array_size(streams);
  WeirStatus status = count && count <= WEIR_MAX_CHANNELS
                          ? WEIR_OK
                          : weir_refuse(error, "%s: core:streams must list 1 to %d recordings",
                                        path, WEIR_MAX_CHANNELS);
  for (size_t i = 0; i < count && status == WEIR_OK; ++i) {
    // An object with a name or, as in version 1.0, a pair of name and hash.
    const json_t* const stream = json_array_get(streams, i);
    const char* const name = json_string_value(
        json_is_array(stream) ? json_array_get(stream, 0) : json_object_get(stream, "name"));
    char meta[PATH_MAX];
    find_stream(shelf, path, name ? name : "", meta);
    status = name ? open_recording(shelf, meta, error)
                  : weir_refuse(error, "%s: entry %zu of core:streams has no name", path, i);
  }
  json_decref(root);
  return status;
}

static bool is_member_of_kind(const char* member, const char* ending)
{
  // macOS adds a "._" file beside each one that it packs.
  return weir_ends_with(member, ending) && strncmp(member + folder_length(member), "._", 2) != 0;
}

/// With no collection in it, an archive's recordings come in the natural order of their names.
static WeirStatus open_archive(const Shelf* shelf, WeirError* error)
{
  for (const char* last = NULL;;) {
    const char* next = NULL;
    size_t count = 0;
    for (const char* member = shelf->members; *member; member += strlen(member) + 1) {
      if (is_member_of_kind(member, collection_ending)) {
        return open_collection(shelf, member, error);
      }
      count += is_member_of_kind(member, meta_ending);
      if (is_member_of_kind(member, meta_ending) && (!last || strverscmp(member, last) > 0) &&
          (!next || strverscmp(member, next) < 0)) {
        next = member;
      }
    }
    if (count > WEIR_MAX_CHANNELS) {
      return weir_refuse(error, "%s: the limit is %d recordings", shelf->archive,
                         WEIR_MAX_CHANNELS);
    }
    if (!next) {
      return last ? WEIR_OK
                  : weir_refuse(error, "%s: holds no %s file", shelf->archive, meta_ending);
    }
    WEIR_TRY(open_recording(shelf, last = next, error));
  }
}

WeirStatus weir_sigmf_open(WeirSampleList* list, const char* path, WeirError* error)
{
  Shelf shelf = {.list = list};
  if (is_archive(path)) {
    shelf.archive = path;
    WeirStatus status = weir_archive_list(path, &shelf.members, error);
    status = status == WEIR_OK ? open_archive(&shelf, error) : status;
    free(shelf.members);
    return status;
  }
  if (weir_ends_with(path, collection_ending)) {
    return open_collection(&shelf, path, error);
  }
  char meta[PATH_MAX];
  snprintf(meta, sizeof meta, "%.*s%s",
           (int)(strlen(path) - (weir_ends_with(path, data_ending) ? strlen(data_ending) : 0)),
           path, weir_ends_with(path, meta_ending) ? "" : meta_ending);
  return open_recording(&shelf, meta, error);
}
