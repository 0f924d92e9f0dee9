// What `weir COMMAND --help` prints.
#include "tools/flags.h"

void arguments_print_help(const Command* command, const Arguments* arguments)
{
  (void)arguments;
  static Flags flags;
  flags_list(command, &flags);
  printf("usage: weir %s %s\n\n%s\n\n", command->name, command->usage, command->help);
  for (const Flag* flag = flags.all; flag < flags.all + flags.count; ++flag) {
    printf("  %s%s%s%s%s\n      %s", flag->letter ? flag->letter : "", flag->letter ? ", " : "",
           flag->name, *flag->value ? " " : "", flag->value, flag->help);
    if (flag->preset) {
      printf(" Default: %s%s%s.", flag->preset, flag->unit ? " " : "",
             flag->unit ? flag->unit : "");
    }
    putchar('\n');
  }
}
