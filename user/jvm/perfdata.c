#include "jvm/perfdata.h"

#include <glib.h>
#include <string.h>

/* The layouts of HotSpot's perfMemory.hpp, in this machine's byte order. */
struct prologue {
    uint8_t magic[4], little_endian, major, minor, accessible;
    uint32_t used, overflow;
    int64_t changed;
    uint32_t first_entry, entries;
};

struct entry {
    uint32_t length, name_offset, vector_length;
    uint8_t type, flags, units, variability;
    uint32_t data_offset;
};

enum { YOUNG, OLD, GENERATIONS };
enum { EDEN, SURVIVOR_0, SURVIVOR_1, SPACES };
enum { MINOR, FULL, CYCLE, COLLECTORS };

enum { HEAP_WORD_BYTES = 8 };

/* A petabyte, or 13 days of collecting. With no counter above it, no sum can overflow. */
#define MAX_COUNTER (INT64_C(1) << 50)

/* Nothing but numbers, so that they can also be taken by their index. */
struct counters {
    int64_t young_capacity; /* Parallel's: eden and one survivor, as of the last collection */
    int64_t buffer_words;   /* in threads' allocation buffers, between the last two collections */
    struct collector {
        int64_t invocations, ticks;
    } collectors[COLLECTORS];
    struct generation {
        int64_t capacity, max_capacity;
        struct space {
            int64_t capacity, initial_capacity, used;
        } spaces[SPACES];
    } generations[GENERATIONS];
};

enum { COUNTERS = sizeof(struct counters) / sizeof(int64_t) };

/* Pointers into the bytes. */
struct texts {
    const char *policy, *version, *arguments, *collectors[COLLECTORS];
};

struct perfdata {
    union {
        struct counters counters;
        int64_t values[COUNTERS];
    };
    size_t places[COUNTERS]; /* in the file; 0 for a counter that this JVM lacks */
    struct perfdata_span span;

    int64_t begin_ms, ticks_per_second, gc_threads_option, processors_option;
    const struct collector_kind *kind;
    bool cycle_has_bean;
};

/* If *name starts with `prefix`, a digit below `limit` and a dot, steps over them. */
static bool take_index(const char **name, const char *prefix, unsigned limit, unsigned *index)
{
    size_t length = strlen(prefix);
    if (strncmp(*name, prefix, length) != 0)
        return false;
    *index = (unsigned)((*name)[length] - '0');
    if (*index >= limit || (*name)[length + 1] != '.')
        return false;
    *name += length + 2;
    return true;
}

static int64_t *generation_slot(struct generation *generation, const char *name)
{
    unsigned index;
    if (!take_index(&name, "space.", SPACES, &index))
        return g_str_equal(name, "capacity")      ? &generation->capacity
               : g_str_equal(name, "maxCapacity") ? &generation->max_capacity
                                                  : NULL;
    struct space *space = &generation->spaces[index];
    return g_str_equal(name, "capacity")       ? &space->capacity
           : g_str_equal(name, "initCapacity") ? &space->initial_capacity
           : g_str_equal(name, "used")         ? &space->used
                                               : NULL;
}

static int64_t *counter_slot(struct counters *counters, const char *name)
{
    unsigned index;
    if (take_index(&name, "sun.gc.generation.", GENERATIONS, &index))
        return generation_slot(&counters->generations[index], name);
    if (take_index(&name, "sun.gc.collector.", COLLECTORS, &index))
        return g_str_equal(name, "invocations") ? &counters->collectors[index].invocations
               : g_str_equal(name, "time")      ? &counters->collectors[index].ticks
                                                : NULL;
    return g_str_equal(name, "sun.gc.policy.youngCapacity") ? &counters->young_capacity
           : g_str_equal(name, "sun.gc.tlab.alloc")         ? &counters->buffer_words
                                                            : NULL;
}

static int64_t *constant_slot(struct perfdata *data, const char *name)
{
    return g_str_equal(name, "sun.rt.createVmBeginTime") ? &data->begin_ms
           : g_str_equal(name, "sun.os.hrt.frequency")   ? &data->ticks_per_second
                                                         : NULL;
}

static const char **text_slot(struct texts *texts, const char *name)
{
    unsigned index;
    if (take_index(&name, "sun.gc.collector.", COLLECTORS, &index))
        return g_str_equal(name, "name") ? &texts->collectors[index] : NULL;
    return g_str_equal(name, "sun.gc.policy.name")                            ? &texts->policy
           : g_str_equal(name, "java.property.java.vm.specification.version") ? &texts->version
           : g_str_equal(name, "java.rt.vmArgs")                              ? &texts->arguments
                                                                              : NULL;
}

static bool read_number(const uint8_t *bytes, int64_t *number)
{
    memcpy(number, bytes, sizeof *number);
    return *number >= 0 && *number <= MAX_COUNTER;
}

static const char *text_at(const uint8_t *entry, uint32_t length, uint32_t offset)
{
    return offset < length && memchr(entry + offset, 0, length - offset)
               ? (const char *)entry + offset
               : NULL;
}

/* `at` is the entry's place in the file. */
static bool read_entry(const uint8_t *bytes, size_t at, const struct entry *entry,
                       struct perfdata *data, struct texts *texts)
{
    const char *name = text_at(bytes + at, entry->length, entry->name_offset);
    if (!name)
        return false;
    if (entry->type == 'B') {
        const char **text = text_slot(texts, name);
        if (text)
            *text = text_at(bytes + at, entry->length, entry->data_offset);
        return true;
    }
    int64_t *counter = counter_slot(&data->counters, name);
    int64_t *number = counter ?: constant_slot(data, name);
    if (!number)
        return true;
    if (entry->type != 'J' || entry->data_offset > entry->length - sizeof *number)
        return false;
    if (counter)
        data->places[counter - data->values] = at + entry->data_offset;
    return read_number(bytes + at + entry->data_offset, number);
}

static bool read_entries(const uint8_t *bytes, size_t size, struct perfdata *data,
                         struct texts *texts)
{
    struct prologue prologue;
    if (size < sizeof prologue)
        return false;
    memcpy(&prologue, bytes, sizeof prologue);
    if (memcmp(prologue.magic, "\xca\xfe\xc0\xc0", 4) != 0 || prologue.major != 2 ||
        prologue.little_endian != (G_BYTE_ORDER == G_LITTLE_ENDIAN))
        return false;

    size_t at = prologue.first_entry;
    for (uint32_t i = 0; i < prologue.entries && at + sizeof(struct entry) <= size; i++) {
        struct entry entry;
        memcpy(&entry, bytes + at, sizeof entry);
        if (entry.length < sizeof entry || entry.length > size - at ||
            !read_entry(bytes, at, &entry, data, texts))
            return false;
        at += entry.length;
    }
    return data->begin_ms > 0 && data->ticks_per_second >= 1000000;
}

static const struct collector_kind {
    const char *prefix; /* of the policy's name or, where there is none, a collector's */
    const char *name;
    bool fixed_generations; /* each has its own share of the heap, and one survivor is spare */
    bool concurrent;
} collector_kinds[] = {
    {"Copy:MSC", "Serial", true, false},       {"ParScav:MSC", "Parallel", true, false},
    {"ParNew:CMS", "CMS", true, false},        {"GarbageFirst", "G1", false, false},
    {"Shenandoah", "Shenandoah", false, true}, {"Z", "ZGC", false, true},
};

static const struct collector_kind *collector_kind(const struct texts *texts)
{
    static const struct collector_kind other = {0};
    const char *name = texts->policy;
    for (int i = 0; !name && i < COLLECTORS; i++)
        name = texts->collectors[i];
    for (size_t i = 0; name && i < G_N_ELEMENTS(collector_kinds); i++)
        if (g_str_has_prefix(name, collector_kinds[i].prefix))
            return &collector_kinds[i];
    return &other;
}

static void total_collections(const struct perfdata *data, struct jvm_reading *reading)
{
    const struct counters *counters = &data->counters;
    int64_t ticks = 0;
    for (int i = 0; i < COLLECTORS; i++) {
        const struct collector *collector = &counters->collectors[i];
        reading->pauses += collector->invocations;
        if (i != CYCLE || data->cycle_has_bean) {
            reading->gc_count += collector->invocations;
            ticks += collector->ticks;
        }
    }
    reading->old_pauses = reading->pauses - counters->collectors[MINOR].invocations;
    reading->gc_time_ns = (int64_t)((double)ticks * (1e9 / (double)data->ticks_per_second));
}

/* The two swap at each young collection, and under Parallel they differ in size. */
static const struct space *survivor_in_use(const struct counters *counters)
{
    const struct space *eden = &counters->generations[YOUNG].spaces[EDEN], *pair = eden + 1;
    if (pair[0].used != pair[1].used)
        return &pair[pair[1].used > pair[0].used];
    return &pair[eden->capacity + pair[1].capacity == counters->young_capacity];
}

static void total_heap(const struct counters *counters, const struct collector_kind *kind,
                       struct jvm_reading *reading)
{
    const struct generation *young = &counters->generations[YOUNG];
    const struct generation *old = &counters->generations[OLD];
    const struct space *eden = &young->spaces[EDEN], *survivor = survivor_in_use(counters);

    reading->old_bytes = old->spaces[0].used;
    reading->kept_bytes = reading->old_bytes + survivor->used;
    reading->used_bytes = reading->kept_bytes + eden->used;
    reading->eden_bytes = eden->used;
    reading->eden_capacity_bytes = eden->capacity;
    reading->emptied_bytes = counters->buffer_words * HEAP_WORD_BYTES;
    /* A full old generation leaves live objects in eden, and ZGC has no survivor space. */
    bool old_is_full = reading->old_pauses > 0 && reading->old_bytes > old->max_capacity / 10 * 9;
    if (old_is_full || kind->concurrent)
        reading->kept_bytes = reading->used_bytes;

    reading->initial_bytes = old->spaces[0].initial_capacity + eden->initial_capacity;
    if (kind->fixed_generations) {
        reading->max_bytes = young->max_capacity + old->max_capacity;
        reading->committed_bytes = eden->capacity + survivor->capacity + old->spaces[0].capacity;
    } else {
        reading->max_bytes = old->max_capacity;
        reading->committed_bytes = young->capacity + old->capacity;
    }
    /* G1 pads each capacity by a few bytes, so that none is 0. */
    const int64_t whole_kibibytes = ~INT64_C(1023);
    reading->max_bytes &= whole_kibibytes;
    reading->initial_bytes &= whole_kibibytes;
    reading->committed_bytes &= whole_kibibytes;
}

/* As in HotSpot, the last use of an option wins. */
static int64_t count_option(const char *arguments, const char *option)
{
    const char *found = arguments ? g_strrstr(arguments, option) : NULL;
    int64_t count = found ? g_ascii_strtoll(found + strlen(option), NULL, 10) : 0;
    return count > 0 && count <= UINT16_MAX ? count : UNKNOWN;
}

static struct perfdata_span span_of(const size_t *places)
{
    size_t first = SIZE_MAX, end = 0;
    for (int i = 0; i < COUNTERS; i++) {
        if (places[i]) {
            first = MIN(first, places[i]);
            end = MAX(end, places[i] + sizeof(int64_t));
        }
    }
    return end ? (struct perfdata_span){first, end - first} : (struct perfdata_span){0};
}

struct perfdata *perfdata_parse(const uint8_t *bytes, size_t size)
{
    struct perfdata data = {0};
    struct texts texts = {0};
    if (!read_entries(bytes, size, &data, &texts))
        return NULL;
    data.span = span_of(data.places);
    data.kind = collector_kind(&texts);
    /* G1's remark and clean-up pauses got their bean in JDK 20; CMS has always had one. */
    data.cycle_has_bean = g_strcmp0(data.kind->name, "G1") != 0 ||
                          (texts.version && g_ascii_strtoll(texts.version, NULL, 10) >= 20);
    data.gc_threads_option = count_option(texts.arguments, "-XX:ParallelGCThreads=");
    data.processors_option = count_option(texts.arguments, "-XX:ActiveProcessorCount=");
    return g_memdup2(&data, sizeof data);
}

struct perfdata_span perfdata_span(const struct perfdata *data)
{
    return data->span;
}

bool perfdata_update(struct perfdata *data, const uint8_t *span_bytes)
{
    int64_t values[COUNTERS] = {0};
    for (int i = 0; i < COUNTERS; i++)
        if (data->places[i] &&
            !read_number(span_bytes + (data->places[i] - data->span.offset), &values[i]))
            return false;
    memcpy(data->values, values, sizeof values);
    return true;
}

struct jvm_reading perfdata_reading(const struct perfdata *data)
{
    struct jvm_reading reading = {
        .begin_ms = data->begin_ms,
        .collector = data->kind->name,
        .concurrent = data->kind->concurrent,
        .gc_threads_option = data->gc_threads_option,
        .processors_option = data->processors_option,
    };
    total_collections(data, &reading);
    total_heap(&data->counters, data->kind, &reading);
    return reading;
}
