/* The parts of the HTML report. C gathers the data as JSON, and page.js draws it. */
#pragma once

#include "output/json.h"
#include "report/report.h"

/* Appends a section for each owner of the job that the report's filter names. */
bool html_add_job(json_t *sections, const struct report *report, const struct conf *conf,
                  GError **error);

void html_page_print(const json_t *data);

/* Text as it is shown everywhere else, or null. */
json_t *html_text(const char *text);
