// Completion for bash: a table of each command's words, and the function that reads it.
#include "packaging/pages.h"

static const char reader[] =
    "_weir() {\n"
    "  local at=$COMP_CWORD command=${COMP_WORDS[1]} flags='' words='' paths='' operands=''\n"
    "  local word=${COMP_WORDS[at]} before=${COMP_WORDS[at - 1]}\n"
    "  # The shell parts --flag=value into three words.\n"
    "  [[ $before == = ]] && before=${COMP_WORDS[at - 2]}\n"
    "  [[ $word == = ]] && word=\n"
    "  if [[ $command == sim && $at -gt 2 ]]; then\n"
    "    command=\"sim ${COMP_WORDS[2]}\"\n"
    "  fi\n"
    "  ((at > 1)) || command=\n"
    "  if _weir_table \"$command\" \"$before\"; then\n"
    "    if [[ $word == -* ]]; then\n"
    "      words=$flags\n"
    "    elif [[ $command != ctl || \" $operands\" != *\" $before \"* ]]; then\n"
    "      words=$operands\n"
    "    fi\n"
    "  fi\n"
    "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
    "  if [[ $paths && ! $words ]]; then\n"
    "    compopt -o default 2>/dev/null\n"
    "  fi\n"
    "}\n"
    "\n"
    "complete -F _weir weir";

static void write_words(const char* const* words)
{
  for (; *words; ++words) {
    printf("%s ", *words);
  }
}

static void write_command(const Command* command, const Flags* flags)
{
  const Flag* const end = flags->all + flags->count;
  printf("  '%s')\n    case $2 in\n", command->name);
  for (const Flag* flag = flags->all; flag < end; ++flag) {
    if (*flag->value) {
      printf("    %s%s%s) ", flag->name, flag->letter ? " | " : "",
             flag->letter ? flag->letter : "");
      if (flag->choices) {
        fputs("words='", stdout);
        write_words(flag->choices);
        fputs("'; ", stdout);
      }
      printf("%sreturn 1 ;;\n", flag->is_path ? "paths=1; " : "");
    }
  }
  printf("    esac\n    paths=%s flags='", command->most_operands ? "1" : "''");
  for (const Flag* flag = flags->all; flag < end; ++flag) {
    printf("%s ", flag->name);
  }
  fputs("' operands='", stdout);
  for (size_t i = 0; command->operand && command->operand(i); ++i) {
    printf("%s ", command->operand(i));
  }
  puts("'\n    ;;");
}

void pages_write_completion(void)
{
  fputs("# Completion of weir " WEIR_RELEASE " for bash, made from its tables of flags.\n\n"
        "# Takes a command and the word before the cursor. Fails if that word wants a value.\n"
        "_weir_table() {\n  case $1 in\n  '') flags='--help --version' operands='",
        stdout);
  write_words(command_names);
  puts("' ;;");
  pages_each(write_command);
  printf("  esac\n}\n\n%s\n", reader);
}
