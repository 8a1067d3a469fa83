/* The folder in which an agent's programs and maps outlive it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct pins {
    char *folder;
    int lock;
};

/* Takes the folder that belongs to a store. Fails if another agent has it. */
bool pins_claim(struct pins *pins, const char *store_path, GError **error);

/* Whether an earlier agent left anything there. */
bool pins_exist(const struct pins *pins);

/* What is pinned detaches once no process holds it. */
bool pins_remove(const struct pins *pins, GError **error);

/* Gives the folder up, and removes it if it is empty. */
void pins_release(struct pins *pins);

typedef struct pins Pins;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pins, pins_release)
