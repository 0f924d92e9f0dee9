// Writes a config as YAML.
#include "server/config/config.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

/// The character at `at` if YAML forbids it, or takes it for a line break; otherwise 0.
static unsigned awkward_character(const unsigned char* at)
{
  if (at[0] == 0xC2 && at[1] >= 0x80 && at[1] < 0xA0) {
    return at[1];
  }
  const unsigned code = at[0] >> 4 == 0xE && at[1] >> 6 == 2 && at[2] >> 6 == 2
                            ? (at[0] & 0xFU) << 12 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU)
                            : 0;
  return at[0] < ' ' || at[0] == 0x7F                         ? at[0]
         : code == 0x2028 || code == 0x2029 || code >= 0xFFFE ? code
                                                              : 0;
}

static void print_escaped(const char* text, FILE* stream)
{
  for (const unsigned char* at = (const unsigned char*)text; *at; ++at) {
    const unsigned code = awkward_character(at);
    if (code) {
      fprintf(stream, code > 0xFF ? "\\u%04x" : "\\x%02x", code);
      at += (code >= 0x80) + (code > 0xFF);
    } else {
      fprintf(stream, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
  }
}

static void print_text(const WeirParam* param, const char* text, FILE* stream)
{
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  const bool is_path = weir_param_is_path(param);
  if (!is_path && *text && !text[strspn(text, plain)] && strcmp(text, "-") != 0) {
    fputs(text, stream);
    return;
  }
  char folder[PATH_MAX];
  fputc('"', stream);
  if (is_path && *text && *text != '/' && strcmp(text, "-") != 0 && getcwd(folder, sizeof folder)) {
    print_escaped(folder, stream);
    fputc('/', stream);
  }
  print_escaped(text, stream);
  fputc('"', stream);
}

/// The shared keys come first, so that the section opens with its type.
static void print_section(const WeirSection* section, const char* first_indent, const char* indent,
                          FILE* stream)
{
  const size_t count = weir_param_count(section->params);
  for (size_t turn = 0; turn < count; ++turn) {
    const size_t index = (turn + section->n_own) % count;
    const WeirValue* const value = &section->values[index];
    const WeirParam* const param = &section->params[index];
    const bool is_list = weir_param_is_list(param);
    // A list that has been emptied must not go back to its default.
    if (!value->n_texts && !(is_list && param->preset && *param->preset)) {
      continue;
    }
    const bool brackets = is_list && (value->n_texts != 1 || !*value->texts[0]);
    fprintf(stream, "%s%s: %s", turn ? indent : first_indent, param->name, brackets ? "[" : "");
    for (size_t i = 0; i < value->n_texts; ++i) {
      fputs(i ? ", " : "", stream);
      print_text(param, value->texts[i], stream);
    }
    fputs(brackets ? "]\n" : "\n", stream);
  }
}

static void print_list(const char* key, const WeirSection* sections, size_t count, FILE* stream)
{
  fprintf(stream, "%s:%s\n", key, count ? "" : " []");
  for (size_t i = 0; i < count; ++i) {
    print_section(&sections[i], "  - ", "    ", stream);
  }
}

void weir_config_print(const WeirConfig* config, FILE* stream)
{
  print_section(&config->top, "", "", stream);
  bool serves = false;
  for (size_t i = 0; i < config->server.n_own; ++i) {
    serves |= config->server.values[i].n_texts > 0;
  }
  if (serves) {
    fputs("server:\n", stream);
    print_section(&config->server, "  ", "  ", stream);
  }
  if (!config->source.descriptor) {
    return;
  }
  fputs("source:\n", stream);
  print_section(&config->source, "  ", "  ", stream);
  print_list("chain", config->blocks, config->n_blocks, stream);
  print_list("sinks", config->sinks, config->n_sinks, stream);
}
