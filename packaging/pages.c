// `pages 1` writes the man page, and `pages bash` the completion.
#include "packaging/pages.h"

#include <string.h>

static void show(const Command* command, void (*visit)(const Command*, const Flags*))
{
  static Flags flags;
  flags_list(command, &flags);
  visit(command, &flags);
}

void pages_each(void (*visit)(const Command* command, const Flags* flags))
{
  for (const Command* const* command = commands; *command; ++command) {
    show(*command, visit);
    for (size_t i = 0; *command == &sim_command && sim_command.operand(i); ++i) {
      const Command* scene = NULL;
      WeirError ignored;
      if (find_scene(sim_command.operand(i), &scene, &ignored) == WEIR_OK) {
        show(scene, visit);
      }
    }
  }
}

int main(int argc, char** argv)
{
  if (argc != 2) {
    return WEIR_BAD_INPUT;
  }
  (strcmp(argv[1], "bash") ? pages_write_manual : pages_write_completion)();
  return fflush(stdout) || ferror(stdout);
}
