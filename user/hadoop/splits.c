#include "hadoop/splits.h"

#include "error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define MAGIC "META-SPL"
/* An application master refuses a file over 10 MB by default. */
enum { MAX_FILE_BYTES = 128 << 20 };

struct cursor {
    const int8_t *at, *end;
};

/* Hadoop's variable-length integer. No figure in this file may be negative. */
static bool read_number(struct cursor *cursor, int64_t *value)
{
    if (cursor->at == cursor->end)
        return false;
    int first = (int)*cursor->at++;
    if (first >= -112) {
        *value = first;
        return first >= 0;
    }
    int size = -112 - first;
    if (size > 8 || size > cursor->end - cursor->at)
        return false;
    uint64_t number = 0;
    while (size--)
        number = number << 8 | (uint8_t)*cursor->at++;
    *value = (int64_t)number;
    return *value >= 0;
}

static bool read_split(struct cursor *cursor, int64_t *length)
{
    int64_t hosts, name_bytes, offset;
    if (!read_number(cursor, &hosts))
        return false;
    while (hosts--) {
        if (!read_number(cursor, &name_bytes) || name_bytes > cursor->end - cursor->at)
            return false;
        cursor->at += name_bytes;
    }
    return read_number(cursor, &offset) && read_number(cursor, length);
}

static bool parse(struct cursor cursor, const char *name, GArray *lengths, GError **error)
{
    int64_t version, count, length;
    if (!read_number(&cursor, &version) || version != 1 || !read_number(&cursor, &count))
        return fail(error, "%s is not of version 1, or is cut short. Copy it again.", name);
    for (int64_t i = 0; i < count; i++) {
        if (!read_split(&cursor, &length))
            return fail(error,
                        "%s is cut short or damaged at split %" PRId64 " of %" PRId64
                        ". Copy it again.",
                        name, i, count);
        g_array_append_val(lengths, length);
    }
    return cursor.at == cursor.end ||
           fail(error, "%s goes on after its %" PRId64 " splits. Copy it again.", name, count);
}

GArray *splits_parse(const void *bytes, size_t size, const char *name, GError **error)
{
    if (size < strlen(MAGIC) || memcmp(bytes, MAGIC, strlen(MAGIC)) != 0) {
        bool sibling = size >= 3 && memcmp(bytes, "SPL", 3) == 0;
        fail(error, "%s is %s. Give the job.splitmetainfo from the job's staging folder.", name,
             sibling ? "a job.split" : "not a list of splits");
        return NULL;
    }
    g_autoptr(GArray) lengths = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct cursor cursor = {(const int8_t *)bytes + strlen(MAGIC), (const int8_t *)bytes + size};
    return parse(cursor, name, lengths, error) ? g_steal_pointer(&lengths) : NULL;
}

GArray *splits_read(const char *path, GError **error)
{
    /* A stream, so that `hdfs dfs -cat` can be piped in. */
    FILE *file = fopen(path, "re");
    if (!file) {
        fail(error, "cannot open %s: %s. Check the path.", path, g_strerror(errno));
        return NULL;
    }
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint8_t chunk[BUFSIZ];
    for (size_t size; bytes->len <= MAX_FILE_BYTES && (size = fread(chunk, 1, sizeof chunk, file));)
        g_byte_array_append(bytes, chunk, size);
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause)
        fail(error, "cannot read %s: %s. Give a job.splitmetainfo.", path, g_strerror(cause));
    else if (bytes->len > MAX_FILE_BYTES)
        fail(error, "%s is over %d MiB. Give a job.splitmetainfo.", path, MAX_FILE_BYTES >> 20);
    else
        return splits_parse(bytes->data, bytes->len, path, error);
    return NULL;
}
