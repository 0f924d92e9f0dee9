// The twins of the blocks that factorise covariances. They are one file so that the algebra, which
// is most of their code, is compiled once.
#include "gpu/array/algebra.cuh"
#include "gpu/array/warps.cuh"

#include "dsp/array/steps/beamform.h"
#include "dsp/array/steps/cellwise.h"
#include "dsp/array/steps/screen.h"
#include "dsp/array/steps/stap.h"
#include "dsp/array/steps/weights.h"

TEAMS_KERNEL

static WeirStatus create_beamform(WeirInstance* self, WeirError* error)
{
  const Beamform* const d = (const Beamform*)self->setup->design;
  const WeirTeam teams[] = {beamform_team(d)};
  return card_scratch_create(self, teams, WEIR_COUNT(teams), error);
}

extern const WeirTwin weir_beamform_twin = {"beamform", true, create_beamform, card_scratch_destroy,
                                            beamform_process};

static WeirStatus create_cellwise(WeirInstance* self, WeirError* error)
{
  const Cellwise* const d = (const Cellwise*)self->setup->design;
  const WeirTeam teams[] = {cellwise_team(d), distance_team(d), floor_team(&d->loading)};
  return card_scratch_create(self, teams, WEIR_COUNT(teams), error);
}

extern const WeirTwin weir_cellwise_twin = {"cellwise", true, create_cellwise, card_scratch_destroy,
                                            cellwise_process};

static WeirStatus create_screen(WeirInstance* self, WeirError* error)
{
  const Screen* const d = (const Screen*)self->setup->design;
  const WeirTeam teams[] = {screen_team(d), floor_team(&d->loading)};
  return card_scratch_create(self, teams, WEIR_COUNT(teams), error);
}

extern const WeirTwin weir_screen_twin = {"screen", true, create_screen, card_scratch_destroy,
                                          screen_process};

static WeirStatus create_stap(WeirInstance* self, WeirError* error)
{
  const Stap* const d = (const Stap*)self->setup->design;
  const WeirTeam teams[] = {stap_team(d), floor_team(&d->loading)};
  return card_scratch_create(self, teams, WEIR_COUNT(teams), error);
}

extern const WeirTwin weir_stap_twin = {"stap", true, create_stap, card_scratch_destroy,
                                        stap_process};

static WeirStatus create_weights(WeirInstance* self, WeirError* error)
{
  const Weights* const d = (const Weights*)self->setup->design;
  const WeirTeam teams[] = {weights_team(d)};
  return card_scratch_create(self, teams, WEIR_COUNT(teams), error);
}

extern const WeirTwin weir_weights_twin = {"weights", true, create_weights, card_scratch_destroy,
                                           weights_process};
