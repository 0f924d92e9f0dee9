// Squads: the parts of a team, for many small sums that would each keep a whole team waiting. On
// the card a squad is a warp. Here it is the team's one lane.
//
//   WEIR_EACH_SQUAD (part, parts) {
//     WEIR_SQUAD_SUM (n, length, sum) { ... }
//     sum = weir_squad_sum(sum);
//   }
//
// CUDA files include gpu/core/squad.cuh first, which takes this one's place.
#ifndef WEIR_SQUAD_H
#define WEIR_SQUAD_H

#include "dsp/core/launch.h"

#define WEIR_SQUAD_LEADER 1
#define WEIR_EACH_SQUAD WEIR_EACH
#define WEIR_SQUAD_APART WEIR_EACH_APART
#define WEIR_SQUAD_SUM WEIR_EACH_SUM
#define WEIR_SQUAD_SUM_MAX WEIR_EACH_SUM_MAX

#define weir_squad_sum weir_team_sum
#define weir_squad_max weir_team_max

#endif
