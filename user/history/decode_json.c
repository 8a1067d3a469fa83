/* libavro has no reader for Avro's JSON encoding, in which each value carries its own name. YAJL
 * streams it, several times faster than a parser that builds a tree. */
#include "history/decode.h"

#include <yajl/yajl_parse.h>

enum { MAX_DEPTH = 64 };

/* What a value is to the event. */
enum place {
    ELSEWHERE,
    TOP,
    TYPE,
    EVENT,
    BODY,
    UBERIZED,
    COUNTERS,
    GROUPS,
    GROUP,
    GROUP_NAME,
    COUNTS,
    COUNT,
    COUNT_NAME,
    COUNT_VALUE,
    TEXT, /* plus an enum event_text */
};

struct walk {
    struct history_event *event;
    GStringChunk *texts;
    unsigned open[MAX_DEPTH]; /* the places of the objects and arrays around the next value */
    int depth;
    unsigned next;
    bool has_body, group_wanted, has_value;
    guint group_start;
    struct event_counter counter;
};

static unsigned place_in_body(struct slice key)
{
    static const char *const texts[] = {EVENT_TEXT_NAMES};
    for (unsigned i = 0; i < EVENT_TEXTS; i++)
        if (slice_is(key, texts[i]))
            return TEXT + i;
    return slice_is(key, "counters") ? COUNTERS : slice_is(key, "uberized") ? UBERIZED : ELSEWHERE;
}

/* A union's value is wrapped in an object, under the name of its type. */
static unsigned place_of_member(unsigned object, struct slice key)
{
    switch (object) {
    case TOP:
        return slice_is(key, "type") ? TYPE : slice_is(key, "event") ? EVENT : ELSEWHERE;
    case EVENT:
        return BODY;
    case BODY:
        return place_in_body(key);
    case COUNTERS:
        return slice_is(key, "groups") ? GROUPS : COUNTERS;
    case GROUP:
        return slice_is(key, "name") ? GROUP_NAME : slice_is(key, "counts") ? COUNTS : ELSEWHERE;
    case COUNT:
        return slice_is(key, "name")    ? COUNT_NAME
               : slice_is(key, "value") ? COUNT_VALUE
                                        : ELSEWHERE;
    default:
        return object >= TEXT ? object : ELSEWHERE;
    }
}

static unsigned place_of_item(unsigned array)
{
    return array == GROUPS ? GROUP : array == COUNTS ? COUNT : ELSEWHERE;
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    struct walk *walk = context;
    walk->next = place_of_member(walk->open[walk->depth - 1], (struct slice){(char *)key, length});
    return true;
}

static int on_open(void *context)
{
    struct walk *walk = context;
    if (walk->depth == MAX_DEPTH)
        return false;
    unsigned place = walk->open[walk->depth++] = walk->next;
    walk->next = place_of_item(place);
    walk->has_body |= place == BODY;
    if (place == GROUP) {
        walk->group_wanted = false;
        walk->group_start = walk->event->counters->len;
    } else if (place == COUNT) {
        walk->counter.name = (struct slice){"", 0};
        walk->has_value = false;
    }
    return true;
}

static int on_close(void *context)
{
    struct walk *walk = context;
    unsigned place = walk->open[--walk->depth];
    walk->next = walk->depth ? place_of_item(walk->open[walk->depth - 1]) : ELSEWHERE;
    if (place == COUNT)
        g_array_append_val(walk->event->counters, walk->counter);
    else if (place == GROUP && !walk->group_wanted)
        g_array_set_size(walk->event->counters, walk->group_start);
    return place != COUNT || walk->has_value;
}

static struct slice keep(struct walk *walk, struct slice text)
{
    text.start = g_string_chunk_insert_len(walk->texts, text.start, (gssize)text.length);
    return text;
}

static int on_string(void *context, const unsigned char *start, size_t length)
{
    struct walk *walk = context;
    struct slice text = {(const char *)start, length};
    if (walk->next == TYPE)
        walk->event->type = keep(walk, text).start;
    else if (walk->next == GROUP_NAME)
        walk->group_wanted = is_task_counter_group(text);
    else if (walk->next == COUNT_NAME)
        walk->counter.name = keep(walk, text);
    else if (walk->next >= TEXT)
        walk->event->texts[walk->next - TEXT] = keep(walk, text);
    return true;
}

static int on_number(void *context, const char *start, size_t length)
{
    struct walk *walk = context;
    if (walk->next == COUNT_VALUE)
        walk->has_value =
            g_ascii_string_to_signed(keep(walk, (struct slice){start, length}).start, 10,
                                     G_MININT64, G_MAXINT64, &walk->counter.value, NULL);
    return true;
}

static int on_boolean(void *context, int value)
{
    struct walk *walk = context;
    if (walk->next == UBERIZED)
        walk->event->uberized = value;
    return true;
}

GStringChunk *decode_json(struct slice line, struct history_event *event)
{
    static const yajl_callbacks callbacks = {
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_map_key = on_key,
        .yajl_start_map = on_open,
        .yajl_end_map = on_close,
        .yajl_start_array = on_open,
        .yajl_end_array = on_close,
    };
    event_clear(event);
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    struct walk walk = {.event = event, .texts = texts, .next = TOP};
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &walk);
    /* As in a binary history, text is taken as bytes, and made valid where it is shown. */
    yajl_config(parser, yajl_dont_validate_strings, 1);
    bool parsed =
        yajl_parse(parser, (const unsigned char *)line.start, line.length) == yajl_status_ok &&
        yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    return parsed && event->type && walk.has_body ? g_steal_pointer(&texts) : NULL;
}
