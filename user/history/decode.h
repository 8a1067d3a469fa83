/* Reads one event from bytes, in either of Hadoop's encodings. */
#pragma once

#include "history/plan.h"

enum decoded { DECODED, NEEDS_MORE, DAMAGED };

/* On success steps *bytes past the event, which points into them and into the plan. */
enum decoded decode_binary(const struct step *plan, struct slice *bytes,
                           struct history_event *event);

/* Takes one whole line. The event points into the result; NULL if the line is no event. */
GStringChunk *decode_json(struct slice line, struct history_event *event);
