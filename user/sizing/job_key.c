#include "sizing/job_key.h"

#include "pattern.h"

enum { MAX_NAME_BYTES = 256 };

#define MONTH                                                                                      \
    "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,3}(?:ary|ber)|ch|il|[eyt]|ust)" \
    "?"
#define WEEKDAY "(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?"
#define WORD(pattern) "(?<![a-z])" pattern "(?![a-z])"
#define GAP "[-_ .,:/+]"
#define UUID "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
#define HASH "(?<![0-9a-z])(?=[a-f]*[0-9])[0-9a-f]{12,}(?![0-9a-z])"
#define NUMBER "[0-9]+(?:t(?=[0-9])|(?:st|nd|rd|th|z|am|pm)(?![a-z]))?"
#define DATE_WORD WORD("(?:" MONTH "|" WEEKDAY "|utc|gmt)")
/* Words of a date count only beside a number. */
#define VARYING \
    "(?:" DATE_WORD GAP "*){0,2}(?:" UUID "|" HASH "|" NUMBER ")(?:" GAP "*" DATE_WORD ")?"

char *job_key_from_name(const char *name)
{
    static const char *const rewrites[][2] = {
        /* The gap before the numbers stays, or else the one after. */
        {"(?|(" GAP "+)(?:" VARYING GAP "*)++|(?:" VARYING "(" GAP "*))++)", "\\1"},
        {"\\(" GAP "*\\)|\\[" GAP "*\\]", ""},
        {"^" GAP "+|" GAP "+(?=$|[])])", ""},
    };
    if (!name)
        return NULL;
    g_autofree char *key = g_utf8_make_valid(name, strnlen(name, MAX_NAME_BYTES));
    for (size_t i = 0; key && i < G_N_ELEMENTS(rewrites); i++) {
        const GRegex *regex = pattern_of(rewrites[i][0], G_REGEX_CASELESS);
        g_autofree char *before = key;
        key = g_regex_replace(regex, before, -1, 0, rewrites[i][1], 0, NULL);
    }
    return key && *g_strstrip(key) ? g_steal_pointer(&key) : NULL;
}

/* Hadoop Streaming gives every unnamed job one name, so their programs tell them apart. A digest
 * stands for those, because a command line may hold a secret. */
static char *streaming_key(const struct conf *conf)
{
    g_autofree char *mapper = g_strdup(""), *reducer = g_strdup("");
    conf_text(conf, "stream.map.streamprocessor", &mapper, NULL);
    conf_text(conf, "stream.reduce.streamprocessor", &reducer, NULL);
    g_autofree char *both = g_strjoin("|", mapper, reducer, NULL);
    g_autofree char *plain = g_uri_unescape_string(both, NULL);
    g_autofree char *programs = job_key_from_name(plain ?: both);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, programs ?: "", -1);
    return g_strdup_printf("streamjob-%.6s", digest);
}

char *job_key_read(const struct conf *conf)
{
    g_autofree char *chosen = NULL, *name = NULL;
    if (conf_text(conf, "taskmeter.job-key", &chosen, NULL) && chosen && *g_strstrip(chosen))
        return g_utf8_make_valid(chosen, strnlen(chosen, MAX_NAME_BYTES));
    conf_text(conf, "mapreduce.job.name", &name, NULL);
    g_autofree char *key = job_key_from_name(name);
    return g_strcmp0(key, "streamjob.jar") == 0 ? streaming_key(conf) : g_steal_pointer(&key);
}
