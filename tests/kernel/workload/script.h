/* A workload is a script, given as arguments: `alloc 100 fork { write 25 peak } wait`.
 * Sizes are in the board's units, which are MiB unless the tests are run small. */
#pragma once

#include "board.h"

#define UNUSED __attribute__((unused))

struct operands {
    long number;
    char **block; /* its first word; it ends at the matching brace */
};

struct word {
    const char *name;
    enum { BARE = 0, NUMBER = 1, BLOCK = 2 } takes;
    void (*perform)(struct operands with);
};

/* Each ends with a NULL name. */
extern const struct word process_words[], memory_words[], timing_words[];

extern struct board *board;
extern char *program_path, *board_descriptor;

void interpret(char **words);
char **block_end(char **block);

/* Ends the process, and so fails the test, unless `ok`. */
void require(bool ok, const char *what);

int open_in(const char *folder, const char *name, int flags);
