#include "tools/commands.h"

#define COMMANDS(X)                                                                                \
  AUDIO_COMMANDS(X)                                                                                \
  ARRAY_COMMANDS(X)                                                                                \
  RADIO_COMMANDS(X) X(run) X(ctl) X(check) X(blocks) X(devices) X(info) X(sim) X(bench)

#define DECLARE(name) extern const Command name##_command;
#define DESCRIPTOR(name) &name##_command,
#define NAME(name) #name,

COMMANDS(DECLARE) // NOLINT(readability-redundant-declaration): the header names one of them.

const Command* const commands[] = {COMMANDS(DESCRIPTOR) NULL};
const char* const command_names[] = {COMMANDS(NAME) NULL};
