#include "history/decode.h"

struct decoder {
    const uint8_t *at, *end;
    enum decoded outcome;
    struct history_event *event;
    struct slice group_name;
    struct event_counter counter;
};

static bool stop(struct decoder *decoder, enum decoded outcome)
{
    decoder->outcome = outcome;
    return false;
}

static inline bool read_number(struct decoder *decoder, int64_t *number)
{
    uint64_t zigzag = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (decoder->at == decoder->end)
            return stop(decoder, NEEDS_MORE);
        uint8_t byte = *decoder->at++;
        zigzag |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *number = (int64_t)((zigzag >> 1) ^ -(zigzag & 1));
            return true;
        }
    }
    return stop(decoder, DAMAGED);
}

static inline bool read_index(struct decoder *decoder, size_t limit, int64_t *index)
{
    return read_number(decoder, index) && ((uint64_t)*index < limit || stop(decoder, DAMAGED));
}

static inline bool read_bytes(struct decoder *decoder, size_t length, struct slice *bytes)
{
    if (length > (size_t)(decoder->end - decoder->at))
        return stop(decoder, NEEDS_MORE);
    *bytes = (struct slice){(const char *)decoder->at, length};
    decoder->at += length;
    return true;
}

static inline bool read_text(struct decoder *decoder, struct slice *text)
{
    int64_t length;
    return read_index(decoder, HISTORY_MAX_EVENT_BYTES, &length) &&
           read_bytes(decoder, length, text);
}

static bool read_compound(struct decoder *decoder, const struct step *step);

/* Nearly all of a history is text and numbers, which are read without a call. */
static inline bool read_step(struct decoder *decoder, const struct step *step)
{
    struct slice unwanted_text;
    int64_t unwanted_number;
    if (step->kind == STEP_TEXT)
        return read_text(decoder, step->role == ROLE_NONE           ? &unwanted_text
                                  : step->role == ROLE_COUNTER_NAME ? &decoder->counter.name
                                  : step->role == ROLE_GROUP_NAME
                                      ? &decoder->group_name
                                      : &decoder->event->texts[step->role - ROLE_TEXT]);
    if (step->kind == STEP_NUMBER)
        return read_number(decoder, step->role ? &decoder->counter.value : &unwanted_number);
    return read_compound(decoder, step);
}

static bool read_record(struct decoder *decoder, const struct step *step)
{
    GArray *counters = decoder->event->counters;
    unsigned before = counters->len;
    for (size_t i = 0; i < step->size; i++)
        if (!read_step(decoder, &step->parts[i]))
            return false;
    if (step->role == ROLE_COUNTER) {
        if (counters->len == HISTORY_MAX_EVENT_COUNTERS)
            return stop(decoder, DAMAGED);
        g_array_append_val(counters, decoder->counter);
    } else if (step->role == ROLE_GROUP && !is_task_counter_group(decoder->group_name)) {
        g_array_set_size(counters, before);
    }
    return true;
}

/* Items come in counted blocks, up to an empty one. A negative count is followed by a size. */
static bool read_blocks(struct decoder *decoder, const struct step *step)
{
    int64_t count, size;
    struct slice key;
    while (read_number(decoder, &count)) {
        if (count == 0)
            return true;
        if (count < 0 && !read_number(decoder, &size))
            return false;
        for (; count != 0; count -= count > 0 ? 1 : -1)
            if ((step->kind == STEP_MAP && !read_text(decoder, &key)) ||
                !read_step(decoder, step->parts))
                return false;
    }
    return false;
}

static bool read_compound(struct decoder *decoder, const struct step *step)
{
    int64_t index;
    struct slice bytes;
    switch (step->kind) {
    case STEP_RECORD:
        return read_record(decoder, step);
    case STEP_UNION:
        return read_index(decoder, step->size, &index) && read_step(decoder, &step->parts[index]);
    case STEP_ENUM:
        if (!read_index(decoder, step->size, &index))
            return false;
        if (step->role == ROLE_TYPE)
            decoder->event->type = step->symbols[index];
        return true;
    case STEP_FIXED:
        if (!read_bytes(decoder, step->size, &bytes))
            return false;
        if (step->role == ROLE_UBERIZED)
            decoder->event->uberized = bytes.start[0] != 0;
        return true;
    default:
        return read_blocks(decoder, step);
    }
}

enum decoded decode_binary(const struct step *plan, struct slice *bytes,
                           struct history_event *event)
{
    const uint8_t *start = (const uint8_t *)bytes->start;
    struct decoder decoder = {.at = start, .end = start + bytes->length, .event = event};
    event_clear(event);
    if (!read_step(&decoder, plan))
        return decoder.outcome;
    if (!event->type)
        return DAMAGED;
    *bytes = (struct slice){(const char *)decoder.at, decoder.end - decoder.at};
    return DECODED;
}
