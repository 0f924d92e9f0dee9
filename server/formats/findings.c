#include "server/formats/findings.h"

#include "server/formats/findings_tables.h"
#include "server/sinks/sink.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

WeirPainter weir_findings_painter;

typedef struct {
  const char* name; ///< For an observation's own files, what follows its name.
  WeirPrinter* print;
} Table;

static const Table own_tables[] = {{".cand", weir_print_heimdall},
                                   {".singlepulse", weir_print_presto},
                                   {".flagged.csv", weir_print_flagged},
                                   {".mask.txt", weir_print_mask}};

static const Table shared_tables[] = {{"rejected.csv", weir_print_rejected},
                                      {"failed.csv", weir_print_failed},
                                      {"candmaker.csv", weir_print_candmaker},
                                      {"index.html", weir_findings_print_page},
                                      {"candidates.csv", weir_print_candidates}};

static WeirStatus result_path(const WeirFindings* findings, const char* start, const char* end,
                              char* path, WeirError* error)
{
  char name[256];
  snprintf(name, sizeof name, "%s%s", start, end);
  return weir_path_in(findings->folder, name, path, error);
}

WeirStatus weir_findings_begin(WeirFindings* findings, const WeirRecording* first, size_t n_files,
                               const WeirSearch* search, const WeirConfig* config, WeirError* error)
{
  WeirSearched* const list = realloc(findings->searched, (findings->n_searched + 1) * sizeof *list);
  if (!list) {
    return weir_no_memory(error);
  }
  findings->searched = list;
  const WeirBand* const band = &search->band;
  WeirSearched* const own = &list[findings->n_searched++];
  *own = (WeirSearched){strdup(first->path),
                        .n_files = n_files,
                        .beam = first->beam,
                        .mjd = first->mjd,
                        .high_mhz = band->frequencies_mhz[0],
                        .low_mhz = band->frequencies_mhz[band->channels - 1],
                        .search = *search};
  own->search.band = (WeirBand){band->channels, band->sample_s};
  memcpy(own->source, first->source, sizeof own->source);
  if (!own->file) {
    return weir_no_memory(error);
  }
  if (findings->name) {
    snprintf(own->name, sizeof own->name, "%s", findings->name);
  } else {
    weir_recording_stem(first, own->name, WEIR_LONGEST_STEM);
  }

  WEIR_TRY(weir_make_folder(findings->folder, error));
  for (size_t i = 0; i < WEIR_COUNT(own_tables) + WEIR_COUNT(shared_tables); ++i) {
    const bool shared = i >= WEIR_COUNT(own_tables);
    char path[PATH_MAX];
    WEIR_TRY(result_path(
        findings, shared ? "" : own->name,
        shared ? shared_tables[i - WEIR_COUNT(own_tables)].name : own_tables[i].name, path, error));
    WEIR_TRY(weir_protect_others(config, path, error));
    WEIR_TRY(weir_result_try(path, error));
  }
  return WEIR_OK;
}

static int by_falling_snr(const void* a, const void* b)
{
  const WeirFinding* const one = a;
  const WeirFinding* const other = b;
  const double keys[] = {other->pulse.peak.snr - one->pulse.peak.snr,
                         (double)one->searched - (double)other->searched,
                         one->sample - other->sample};
  const double first = keys[0] != 0 ? keys[0] : keys[1] != 0 ? keys[1] : keys[2];
  return (first > 0) - (first < 0);
}

void weir_findings_sort(WeirFindings* findings)
{
  if (findings->n_items) {
    qsort(findings->items, findings->n_items, sizeof *findings->items, by_falling_snr);
  }
  findings->n_stamps = 0;
  for (WeirFinding* item = findings->items; item < findings->items + findings->n_items; ++item) {
    const bool pictured = (item->stamp || item->slot) && weir_is_pulse(item) &&
                          findings->n_stamps < findings->most_pictures;
    item->picture = pictured ? ++findings->n_stamps : 0;
    if (!pictured) {
      free(item->stamp);
      item->stamp = NULL;
    } else if (findings->n_stamps == findings->most_pictures) {
      findings->least_pictured = item->pulse.peak.snr;
    }
  }
}

WeirStatus weir_findings_append(WeirFindings* findings, const WeirFinding* item, WeirError* error)
{
  if (findings->n_items == findings->capacity) {
    WeirFinding* const items =
        realloc(findings->items, (2 * findings->capacity + 64) * sizeof *items);
    if (!items) {
      return weir_no_memory(error);
    }
    findings->items = items;
    findings->capacity = 2 * findings->capacity + 64;
  }
  findings->items[findings->n_items++] = *item;
  findings->n_pulses += weir_is_pulse(item);
  return WEIR_OK;
}

WeirStatus weir_findings_add(WeirFindings* findings, double sample, const WeirPulse* pulse,
                             const WeirStamp* stamp, WeirError* error)
{
  WEIR_TRY(weir_findings_append(findings, &(WeirFinding){*pulse, sample, findings->n_searched - 1},
                                error));
  WeirFinding* const item = &findings->items[findings->n_items - 1];
  if (weir_is_pulse(item) && pulse->stamp_bin > 0 && weir_findings_painter.candidate &&
      findings->most_pictures && pulse->peak.snr >= findings->least_pictured) {
    if (!(item->stamp = malloc(sizeof *stamp))) {
      return weir_no_memory(error);
    }
    *item->stamp = *stamp;
    if (++findings->n_stamps > 2 * findings->most_pictures) {
      weir_findings_sort(findings);
    }
  }
  return WEIR_OK;
}

static WeirStatus copy_mask(const WeirMask* mask, WeirMask* copy, WeirError* error)
{
  const size_t rows = (size_t)mask->band->channels + 1;
  const size_t pitch = mask->frame.steps * sizeof(float);
  *copy = (WeirMask){NULL, {{malloc(rows * pitch)}, {pitch}, mask->frame.steps}, mask->bin_s};
  if (!copy->frame.data[0]) {
    return weir_no_memory(error);
  }
  weir_rows_copy(copy->frame.data[0], pitch, mask->frame.data[0], mask->frame.pitch[0], pitch,
                 rows);
  return WEIR_OK;
}

WeirStatus weir_findings_end(WeirFindings* findings, int64_t length, const WeirMask* mask,
                             WeirError* error)
{
  WeirSearched* const own = &findings->searched[findings->n_searched - 1];
  own->length = length;
  for (int row = 0; row < mask->band->channels; ++row) {
    own->flagged += weir_mask_share(mask, row) / mask->band->channels;
    own->n_masked += weir_mask_share(mask, row) > WEIR_MOSTLY_FLAGGED;
  }
  weir_findings_sort(findings);
  if (findings->kept_mask) {
    return copy_mask(mask, findings->kept_mask, error);
  }
  char path[PATH_MAX];
  for (size_t i = 0; i < WEIR_COUNT(own_tables); ++i) {
    WEIR_TRY(result_path(findings, own->name, own_tables[i].name, path, error));
    WEIR_TRY(weir_text_save(path, own_tables[i].print, &(WeirNewest){findings, mask}, error));
  }
  WEIR_TRY(result_path(findings, own->name, ".overview.png", path, error));
  if (weir_findings_painter.overview && findings->most_pictures) {
    return weir_findings_painter.overview(findings, mask, path, error);
  }
  unlink(path);
  return WEIR_OK;
}

static WeirStatus picture_path(const char* folder, size_t number, char* path, WeirError* error)
{
  char name[64];
  snprintf(name, sizeof name, WEIR_PICTURE_NAME, number);
  return weir_path_in(folder, name, path, error);
}

WeirStatus weir_findings_draw(const char* folder, const WeirSearched* searched,
                              const WeirFinding* item, WeirError* error)
{
  char path[PATH_MAX];
  WEIR_TRY(picture_path(folder, item->picture, path, error));
  return weir_findings_painter.candidate(searched, item, path, error);
}

WeirStatus weir_findings_save_tables(const WeirFindings* findings, WeirError* error)
{
  char path[PATH_MAX];
  for (size_t i = 0; i < WEIR_COUNT(shared_tables); ++i) {
    WEIR_TRY(result_path(findings, "", shared_tables[i].name, path, error));
    WEIR_TRY(weir_text_save(path, shared_tables[i].print, findings, error));
  }
  // Pictures that an earlier search left here would pass for this one's.
  size_t number = findings->n_stamps;
  do {
    WEIR_TRY(picture_path(findings->folder, ++number, path, error));
  } while (!unlink(path));
  return WEIR_OK;
}

WeirStatus weir_findings_save(WeirFindings* findings, WeirError* error)
{
  weir_findings_sort(findings);
  WEIR_TRY(weir_findings_save_tables(findings, error));
  for (const WeirFinding* item = findings->items; item < findings->items + findings->n_items;
       ++item) {
    if (item->stamp) {
      WEIR_TRY(
          weir_findings_draw(findings->folder, &findings->searched[item->searched], item, error));
    }
  }
  return WEIR_OK;
}

void weir_findings_clear(WeirFindings* findings)
{
  for (size_t i = 0; i < findings->n_items; ++i) {
    free(findings->items[i].stamp);
  }
  for (size_t i = 0; i < findings->n_searched; ++i) {
    free(findings->searched[i].file);
  }
  free(findings->items);
  free(findings->searched);
  *findings = (WeirFindings){findings->folder, findings->most_pictures};
}

const char* weir_verdict_name(const WeirPulse* pulse)
{
  static const char* const names[] = {[WEIR_PULSE] = "",
                                      [WEIR_UNDISPERSED] = "undispersed",
                                      [WEIR_NARROWBAND] = "narrowband",
                                      [WEIR_BASELINE_STEP] = "baseline step"};
  return pulse->verdict == WEIR_MANY_BEAMS ? "many beams" : names[(size_t)pulse->verdict];
}
