#include "server/hosting/unit.h"

#include "dsp/core/memory.h"
#include "dsp/core/util.h"
#include "server/hosting/worker.h"
#include "server/hosting/world.h"

#include <lv2/atom/atom.h>
#include <lv2/buf-size/buf-size.h>
#include <lv2/options/options.h>
#include <lv2/parameters/parameters.h>
#include <lv2/state/state.h>
#include <stdlib.h>
#include <string.h>

enum { EVENT_BYTES = 1 << 15, LEAST_ROOM = 1024, GLIDE_STEPS = 8, N_FEATURES = 9 };

static const double glide_s = 0.02;

typedef struct {
  float value;
  float goal;
  size_t steps_to_goal;
  void* buffer;
} Port;

struct WeirLv2Unit {
  WeirLv2Terms terms;
  LilvInstance* instance;
  bool active;
  size_t gliding_steps;
  LV2_URID sequence, chunk;
  WeirLv2Worker worker;

  // What the plugin is told, and may keep pointing to
  int32_t least_steps, usual_steps, most_steps, event_bytes;
  float rate_hz;
  LV2_Options_Option options[6];
  LV2_Worker_Schedule schedule;
  LV2_Feature features[N_FEATURES];
  const LV2_Feature* feature_list[N_FEATURES + 1];

  Port ports[];
};

static LV2_Options_Option option(const char* key, const char* type, const void* value)
{
  return (LV2_Options_Option){LV2_OPTIONS_INSTANCE, 0,    weir_lv2_urid(key), 4,
                              weir_lv2_urid(type),  value};
}

static void list_features(WeirLv2Unit* unit)
{
  const bool even = unit->terms.plugin->needs_even_blocks;
  unit->usual_steps = (int32_t)unit->terms.usual_steps;
  unit->least_steps = even ? unit->usual_steps : 1;
  unit->most_steps = even ? unit->usual_steps : WEIR_MAX(unit->usual_steps, LEAST_ROOM);
  unit->event_bytes = EVENT_BYTES;
  unit->rate_hz = (float)unit->terms.rate_hz;
  unit->options[0] = option(LV2_BUF_SIZE__minBlockLength, LV2_ATOM__Int, &unit->least_steps);
  unit->options[1] = option(LV2_BUF_SIZE__maxBlockLength, LV2_ATOM__Int, &unit->most_steps);
  unit->options[2] = option(LV2_BUF_SIZE__nominalBlockLength, LV2_ATOM__Int, &unit->usual_steps);
  unit->options[3] = option(LV2_BUF_SIZE__sequenceSize, LV2_ATOM__Int, &unit->event_bytes);
  unit->options[4] = option(LV2_PARAMETERS__sampleRate, LV2_ATOM__Float, &unit->rate_hz);
  unit->schedule = (LV2_Worker_Schedule){&unit->worker, weir_lv2_worker_schedule};
  const LV2_Feature features[N_FEATURES] = {{LV2_URID__map, &weir_lv2_map},
                                            {LV2_URID__unmap, &weir_lv2_unmap},
                                            {LV2_LOG__log, &weir_lv2_log},
                                            {LV2_OPTIONS__options, unit->options},
                                            {LV2_WORKER__schedule, &unit->schedule},
                                            {LV2_STATE__loadDefaultState, NULL},
                                            {LV2_BUF_SIZE__boundedBlockLength, NULL},
                                            {LV2_BUF_SIZE__fixedBlockLength, NULL},
                                            {LV2_BUF_SIZE__powerOf2BlockLength, NULL}};
  for (size_t i = 0; i < (even ? N_FEATURES : N_FEATURES - 2); ++i) {
    unit->features[i] = features[i];
    unit->feature_list[i] = &unit->features[i];
  }
}

static size_t event_room(const WeirLv2Port* about)
{
  return WEIR_MAX(about->least_bytes, EVENT_BYTES);
}

static bool connect_port(WeirLv2Unit* unit, size_t index)
{
  const WeirLv2Port* const about = &unit->terms.plugin->ports[index];
  Port* const port = &unit->ports[index];
  void* place = NULL;
  switch (about->role) {
  case WEIR_LV2_UNUSED:
    break;
  case WEIR_LV2_FREEWHEEL:
    port->value = unit->terms.live ? 0 : 1;
    place = &port->value;
    break;
  case WEIR_LV2_CONTROL:
  case WEIR_LV2_METER:
  case WEIR_LV2_LATENCY:
    place = &port->value;
    break;
  case WEIR_LV2_EVENTS_IN:
  case WEIR_LV2_EVENTS_OUT:
    place = port->buffer = weir_alloc(sizeof(LV2_Atom_Sequence) + event_room(about));
    break;
  default:
    place = port->buffer = weir_alloc(sizeof(float) * (size_t)unit->most_steps);
    break;
  }
  for (int32_t n = 0; place && about->role == WEIR_LV2_VOLTAGE && n < unit->most_steps; ++n) {
    ((float*)place)[n] = about->start;
  }
  lilv_instance_connect_port(unit->instance, (uint32_t)index, place);
  return place || about->role == WEIR_LV2_UNUSED;
}

static WeirStatus load(WeirLv2Unit* unit, WeirError* error)
{
  const WeirLv2Plugin* const plugin = unit->terms.plugin;
  unit->instance = lilv_plugin_instantiate(plugin->lilv, unit->terms.rate_hz, unit->feature_list);
  if (!unit->instance) {
    return weir_fail(error, "%.200s did not load, or does not run at %g Hz", plugin->uri,
                     unit->terms.rate_hz);
  }
  for (size_t i = 0; i < plugin->n_ports; ++i) {
    if (!connect_port(unit, i)) {
      return weir_no_memory(error);
    }
  }
  weir_lv2_worker_attach(&unit->worker, unit->instance);
  for (size_t i = 0; i < WEIR_COUNT(plugin->states); ++i) {
    if (plugin->states[i]) {
      lilv_state_restore(plugin->states[i], unit->instance, NULL, NULL, 0, unit->feature_list);
    }
  }
  return WEIR_OK;
}

WeirStatus weir_lv2_unit_new(const WeirLv2Terms* terms, const float* controls, WeirLv2Unit** made,
                             WeirError* error)
{
  WeirLv2Unit* const unit = calloc(1, sizeof *unit + terms->plugin->n_ports * sizeof(Port));
  if (!unit) {
    return weir_no_memory(error);
  }
  unit->terms = *terms;
  unit->sequence = weir_lv2_urid(LV2_ATOM__Sequence);
  unit->chunk = weir_lv2_urid(LV2_ATOM__Chunk);
  list_features(unit);
  weir_lv2_unit_set(unit, controls, false);
  weir_lv2_world_enter();
  WeirStatus status = load(unit, error);
  weir_lv2_world_leave();
  if (status == WEIR_OK) {
    lilv_instance_activate(unit->instance);
    unit->active = true;
    // What a preset has loaded then holds from the first sample.
    weir_lv2_worker_deliver(&unit->worker);
    if (terms->live && !weir_lv2_worker_start(&unit->worker)) {
      status = weir_fail(error, "%.200s: " WEIR_NO_THREAD, terms->plugin->uri);
    }
  }
  if (status != WEIR_OK) {
    weir_lv2_unit_free(unit);
    return status;
  }
  *made = unit;
  return WEIR_OK;
}

void weir_lv2_unit_free(WeirLv2Unit* unit)
{
  if (!unit) {
    return;
  }
  weir_lv2_worker_stop(&unit->worker);
  if (unit->active) {
    weir_lv2_worker_deliver(&unit->worker);
    lilv_instance_deactivate(unit->instance);
  }
  weir_lv2_world_enter();
  lilv_instance_free(unit->instance);
  weir_lv2_world_leave();
  for (size_t i = 0; i < unit->terms.plugin->n_ports; ++i) {
    free(unit->ports[i].buffer);
  }
  free(unit);
}

void weir_lv2_unit_set(WeirLv2Unit* unit, const float* controls, bool glide)
{
  const WeirLv2Plugin* const plugin = unit->terms.plugin;
  for (size_t i = 0; i < plugin->n_ports; ++i) {
    const WeirLv2Port* const about = &plugin->ports[i];
    Port* const port = &unit->ports[i];
    if (about->role != WEIR_LV2_CONTROL || controls[about->rank] == port->goal) {
      continue;
    }
    port->goal = controls[about->rank];
    if (glide && about->glides) {
      unit->gliding_steps = port->steps_to_goal = (size_t)(glide_s * unit->terms.rate_hz);
    } else {
      port->value = port->goal;
      port->steps_to_goal = 0;
    }
  }
}

static void approach_goal(Port* port, size_t steps)
{
  if (steps < port->steps_to_goal) {
    port->value += (port->goal - port->value) * (float)steps / (float)port->steps_to_goal;
    port->steps_to_goal -= steps;
  } else {
    port->value = port->goal;
    port->steps_to_goal = 0;
  }
}

static void copy_sane(float* to, const float* from, size_t steps)
{
  for (size_t n = 0; n < steps; ++n) {
    to[n] = weir_sane(from[n]);
  }
}

static void fill_ports(WeirLv2Unit* unit, const float* const* in, size_t offset, size_t steps)
{
  const WeirLv2Plugin* const plugin = unit->terms.plugin;
  for (size_t i = 0; i < plugin->n_ports; ++i) {
    const WeirLv2Port* const about = &plugin->ports[i];
    Port* const port = &unit->ports[i];
    if (about->role == WEIR_LV2_INPUT || about->role == WEIR_LV2_SIDECHAIN) {
      const size_t before = about->role == WEIR_LV2_INPUT ? 0 : plugin->counts[WEIR_LV2_INPUT];
      const float* const row = in ? in[before + about->rank] : NULL;
      if (row) {
        copy_sane(port->buffer, row + offset, steps);
      }
    } else if (about->role == WEIR_LV2_CONTROL) {
      approach_goal(port, steps);
    } else if (about->role == WEIR_LV2_EVENTS_IN) {
      *(LV2_Atom_Sequence*)port->buffer =
          (LV2_Atom_Sequence){{sizeof(LV2_Atom_Sequence_Body), unit->sequence}};
    } else if (about->role == WEIR_LV2_EVENTS_OUT) {
      *(LV2_Atom*)port->buffer = (LV2_Atom){(uint32_t)event_room(about), unit->chunk};
    }
  }
}

void weir_lv2_unit_run(WeirLv2Unit* unit, const float* const* in, float* const* out, size_t steps)
{
  const WeirLv2Plugin* const plugin = unit->terms.plugin;
  for (size_t done = 0, piece = 0; done < steps; done += piece) {
    const bool fine = unit->gliding_steps && !plugin->needs_even_blocks;
    piece = WEIR_MIN(steps - done, fine ? GLIDE_STEPS : (size_t)unit->most_steps);
    unit->gliding_steps -= WEIR_MIN(piece, unit->gliding_steps);
    fill_ports(unit, in, done, piece);
    lilv_instance_run(unit->instance, (uint32_t)piece);
    weir_lv2_worker_deliver(&unit->worker);
    for (size_t i = 0; out && i < plugin->n_ports; ++i) {
      if (plugin->ports[i].role == WEIR_LV2_OUTPUT) {
        copy_sane(out[plugin->ports[i].rank] + done, unit->ports[i].buffer, piece);
      }
    }
  }
}

float weir_lv2_unit_value(const WeirLv2Unit* unit, WeirLv2Role role, size_t rank)
{
  const WeirLv2Plugin* const plugin = unit->terms.plugin;
  for (size_t i = 0; i < plugin->n_ports; ++i) {
    if (plugin->ports[i].role == role && plugin->ports[i].rank == rank) {
      return unit->ports[i].value;
    }
  }
  return 0;
}
