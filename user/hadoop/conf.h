/* Hadoop configuration, read as Hadoop's Configuration class reads it: later files win unless a
 * key is final, ${...} is expanded, and the old names of the keys that we use still work. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CONF_MAX_BYTES = 16 << 20,      /* of one file with all that it includes */
    CONF_MAX_TEXT_BYTES = 64 << 10, /* a longer value is an error only for whoever asks for it */
};

/* Starts empty: each reader of a key knows Hadoop's default. */
struct conf *conf_new(void);
void conf_free(struct conf *conf);

/* Loads the caller's own file, following XInclude and entities to other local files. */
bool conf_load(struct conf *conf, const char *path, GError **error);

/* Loads a tenant's file from the descriptor's position, and leaves it open. An include or an
 * entity is an error, and from here on ${env.NAME} sees no environment. `name` is for messages. */
bool conf_load_untrusted(struct conf *conf, int fd, const char *name, GError **error);

/* False, and no change, if the key is final. A NULL value changes only whether it is. */
bool conf_set(struct conf *conf, const char *key, const char *value, bool final);
bool conf_has(const struct conf *conf, const char *key);
bool conf_is_final(const struct conf *conf, const char *key);

/* Each getter leaves *value as it is if the key is not set, so put the default there first. */

/* Expanded and not trimmed. Frees the old *value; the caller frees the new one. */
bool conf_text(const struct conf *conf, const char *key, char **value, GError **error);
/* Decimal, or hexadecimal after 0x. */
bool conf_integer(const struct conf *conf, const char *key, int64_t *value, GError **error);
/* An integer with an optional binary suffix: k, m, g, t, p or e. */
bool conf_bytes(const struct conf *conf, const char *key, int64_t *value, GError **error);
bool conf_real(const struct conf *conf, const char *key, double *value, GError **error);
bool conf_flag(const struct conf *conf, const char *key, bool *value, GError **error);

/* The syntax of conf_bytes(), for text from elsewhere. */
bool conf_parse_bytes(const char *text, int64_t *value);

typedef struct conf Conf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conf, conf_free)
