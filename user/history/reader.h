/* Streams the events of a .jhist file, Avro-Binary or Avro-Json. */
#pragma once

#include "history/event.h"

#include <stdio.h>

/* Sets *cut_off if the file ends inside an event, which is no error. After an error, the events
 * before the fault have been visited. Events about whole tasks may be left out. */
bool history_read_events(FILE *file, event_visitor *visit, void *context, bool *cut_off,
                         GError **error);
