#include "hadoop/task_log.h"

#include "field.h"
#include "pattern.h"

#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 << 10, MAX_HEAD_BYTES = 4 << 20 };

#define SPLIT_INTRODUCTION "Processing split: "
#define FULL_HEAP "java\\.lang\\.OutOfMemoryError: (Java heap space|GC overhead limit exceeded)"
#define TASK_FAILURE "(Exception|Error) running child : |FSError from child|threw an Error\\."

/* Appends the block at `offset`, with any NUL made a space. False if there is nothing there. */
static bool append_block(GString *text, int fd, off_t offset)
{
    char block[BLOCK_BYTES];
    size_t start = text->len;
    ssize_t count = pread(fd, block, sizeof block, offset);
    g_string_append_len(text, block, MAX(count, 0));
    for (char *at = text->str + start; (at = memchr(at, 0, text->str + text->len - at));)
        *at = ' ';
    return count > 0;
}

static char *read_tail(int fd)
{
    GString *tail = g_string_new(NULL);
    struct stat status;
    if (fstat(fd, &status) == 0)
        append_block(tail, fd, MAX(status.st_size - BLOCK_BYTES, 0));
    return g_string_free(tail, FALSE);
}

/* A file split prints as PATH:START+LENGTH. A combined split prints as "Paths:", then several of
 * those with commas between, then perhaps its hosts or, in Hive, its format. */
static int64_t split_length(const char *split)
{
    const char *pattern = g_str_has_prefix(split, "Paths:")
                              ? ":[0-9]++\\+([0-9]++)(?=,|$| Locations:|InputFormatClass:)"
                              : ":[0-9]++\\+([0-9]++)$";
    const GRegex *regex = pattern_of(pattern, G_REGEX_RAW);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, split, 0, &match))
        return UNKNOWN;
    int64_t total = 0;
    do {
        g_autofree char *digits = g_match_info_fetch(match, 1);
        gint64 length;
        if (!g_ascii_string_to_signed(digits, 10, 0, INT64_MAX - total, &length, NULL))
            return UNKNOWN;
        total += length;
    } while (g_match_info_next(match, NULL));
    return total;
}

int64_t task_log_input_bytes(int syslog)
{
    g_autoptr(GString) unread = g_string_new(NULL);
    for (off_t offset = 0; offset < MAX_HEAD_BYTES; offset += BLOCK_BYTES) {
        if (!append_block(unread, syslog, offset))
            break;
        const char *start = strstr(unread->str, SPLIT_INTRODUCTION);
        char *end = start ? strchr(start, '\n') : NULL;
        if (end) {
            *end = '\0';
            return split_length(start + strlen(SPLIT_INTRODUCTION));
        }
        /* Keep only what may be the beginning of that line. */
        if (!start && unread->len > sizeof SPLIT_INTRODUCTION)
            g_string_erase(unread, 0, unread->len - sizeof SPLIT_INTRODUCTION);
    }
    return UNKNOWN;
}

/* The rest of `text` from the first match on, or NULL. */
static const char *find(const char *pattern, const char *text)
{
    const GRegex *regex = pattern_of(pattern, G_REGEX_RAW | G_REGEX_MULTILINE);
    g_autoptr(GMatchInfo) match = NULL;
    int start;
    return g_regex_match(regex, text, 0, &match) && g_match_info_fetch_pos(match, 0, &start, NULL)
               ? text + start
               : NULL;
}

enum log_outcome task_log_outcome(int syslog)
{
    g_autofree char *tail = read_tail(syslog);
    if (find("Task 'attempt_[0-9mr_]++' done\\.", tail))
        return LOG_DONE;
    const char *failure = find(TASK_FAILURE, tail);
    if (!failure)
        return LOG_SILENT;
    return find(FULL_HEAP, failure) ? LOG_HEAP_EXHAUSTED : LOG_FAILED;
}

/* A driver also logs its executors' errors, so the words alone are not enough. */
bool task_log_shows_full_heap(int output)
{
    g_autofree char *tail = read_tail(output);
    return find("(^# |^Terminating due to |^Exception in thread \"[^\"\n]{0,200}+\" |"
                "User class threw exception:\\s{1,2})" FULL_HEAP,
                tail);
}
