// The picture of a folded pulsar, which the program gives to the profile sink.
#ifndef WEIR_FOLD_PICTURE_H
#define WEIR_FOLD_PICTURE_H

#include "server/sinks/profile.h"

WeirProfilePainter fold_painter;

#endif
