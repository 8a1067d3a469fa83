/* The trees in the kernel, for the tracker. */
#pragma once

#include "bpf/shared.h"
#include "probe/probe.h"

/* Loads and attaches the programs, or takes over those that are pinned. No launch opens a tree
 * until probe_match_launches(). */
struct probe *probe_open(const struct probe_options *options, GError **error);
void probe_close(struct probe *probe);
void probe_match_launches(struct probe *probe);

/* Whether the programs were found running. */
bool probe_resumed(const struct probe *probe);
bool probe_counts_waits(const struct probe *probe);

/* The variable prefixes and script endings that open a tree; NULL-ended. */
char *const *probe_variables(const struct probe *probe);
char *const *probe_scripts(const struct probe *probe);

typedef void event_handler(const struct event *event, void *context);

/* Readable when there are events. */
int probe_event_fd(const struct probe *probe);
void probe_take_events(struct probe *probe, event_handler *handle, void *context);

/* These three give what the kernel last noted, and false if there is no such tree. */
bool probe_get_tree(struct probe *probe, uint64_t id, struct tree *tree);
bool probe_get_label(struct probe *probe, uint64_t id, struct label *label);
bool probe_get_usage(struct probe *probe, uint64_t id, struct usage *usage);

/* For a tree that was adopted with its JVM running: the kernel side no longer writes its label. */
void probe_set_label(struct probe *probe, uint64_t id, const struct label *label);

/* A GArray of struct space. */
GArray *probe_get_spaces(struct probe *probe, const struct tree *tree);

/* The ids of all trees: a GArray of uint64_t. */
GArray *probe_list_trees(struct probe *probe);

/* A GArray of struct tree, one for each id, with memory read now. One that is gone has the id 0. */
GArray *probe_read_trees(struct probe *probe, const GArray *ids, GError **error);

/* Has probe_map_bytes() count these trees, a GArray of struct tree. */
void probe_count_entries(struct probe *probe, const GArray *trees);

/* Counts all members' CPU up to now. Gives a GArray of struct thread_row, empty unless `listed`. */
GArray *probe_read_threads(struct probe *probe, bool listed, GError **error);

/* 0 if the process is in none. */
uint64_t probe_tree_of(struct probe *probe, pid_t pid);

/* Forgets a tree that has ended. */
void probe_release(struct probe *probe, uint64_t id);

/* Makes the process's next exec open a tree. */
bool probe_open_at_exec(struct probe *probe, int pidfd, GError **error);

/* Marks a running process for probe_adopt(): as the root of a new tree that has this label, or as
 * a stray member of that tree. The first returns the tree, or 0 if the process has one already. */
uint64_t probe_mark_root(struct probe *probe, int pidfd, const struct label *label);
void probe_mark_stray(struct probe *probe, int pidfd, uint64_t id);

/* Takes in the marked processes and all that descend from them. */
bool probe_adopt(struct probe *probe, GError **error);
