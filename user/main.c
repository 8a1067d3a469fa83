#include "cmd/commands.h"
#include "error.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>

#define TABLE_ROW(name, summary) {#name, summary, cmd_##name},
static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv, GError **error);
} commands[] = {COMMANDS(TABLE_ROW)};

static void print_usage(FILE *to)
{
    fputs("Usage: taskmeter COMMAND [OPTION...]\n\n", to);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(to, "  %-9s%s\n", commands[i].name, commands[i].summary);
    fputs("\n`taskmeter COMMAND --help` lists a command's options.\n", to);
}

static int run_command(const struct command *command, int argc, char **argv)
{
    g_autofree char *program = g_strconcat("taskmeter ", command->name, NULL);
    g_set_prgname(program);
    g_autoptr(GError) error = NULL;
    int status = command->run(argc, argv, &error);
    if (error)
        say("%s", error->message);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        say("cannot write the output: %s. Check where it is sent.", g_strerror(errno));
        return EXIT_ERROR;
    }
    return status;
}

int main(int argc, char **argv)
{
    /* Character widths follow the user's locale; numbers never do. */
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_ERROR;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_usage(stdout);
        return 0;
    }
    if (g_str_equal(argv[1], "--version")) {
        puts("taskmeter " TASKMETER_VERSION);
        return 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[1], commands[i].name))
            return run_command(&commands[i], argc - 1, argv + 1);
    say("there is no command '%s'. `taskmeter --help` lists them.", argv[1]);
    return EXIT_ERROR;
}
