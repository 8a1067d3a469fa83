/* libavro has no reader for Avro's JSON encoding, in which each value carries its own name. */
#include "history/decode.h"

/* A union's value is wrapped in an object, under the name of its type. */
static json_t *unwrap(json_t *value)
{
    return json_object_size(value) == 1 ? json_object_iter_value(json_object_iter(value)) : value;
}

static struct slice text_member(json_t *object, const char *name)
{
    json_t *text = unwrap(json_object_get(object, name));
    return (struct slice){json_string_value(text), json_string_length(text)};
}

static bool read_counters(json_t *counters, GArray *into)
{
    size_t i, j;
    json_t *group, *count;
    json_t *groups =
        json_object_get(counters, "groups") ?: json_object_get(unwrap(counters), "groups");
    json_array_foreach(groups, i, group)
    {
        if (!is_task_counter_group(text_member(group, "name")))
            continue;
        json_array_foreach(json_object_get(group, "counts"), j, count)
        {
            json_t *value = json_object_get(count, "value");
            if (!json_is_integer(value))
                return false;
            struct event_counter counter = {text_member(count, "name"), json_integer_value(value)};
            g_array_append_val(into, counter);
        }
    }
    return true;
}

json_t *decode_json(struct slice line, struct history_event *event)
{
    static const char *const texts[] = {EVENT_TEXT_NAMES};
    json_t *whole = json_loadb(line.start, line.length, JSON_ALLOW_NUL, NULL);
    json_t *body = unwrap(json_object_get(whole, "event"));
    event_clear(event);
    event->type = json_string_value(json_object_get(whole, "type"));
    for (int i = 0; i < EVENT_TEXTS; i++)
        event->texts[i] = text_member(body, texts[i]);
    event->uberized = json_is_true(json_object_get(body, "uberized"));
    if (event->type && json_is_object(body) &&
        read_counters(json_object_get(body, "counters"), event->counters))
        return whole;
    json_decref(whole);
    return NULL;
}
