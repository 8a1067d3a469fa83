/* Draws live rows as columns that fit the terminal. */
#pragma once

#include "top/view.h"

enum { GRID_WARNING_COLOURS = 1 }; /* the colour pair of a task near its limit */

struct grid {
    int top, height; /* the heading's line, and the number of lines below it */
    int first_row, selected_row;
};

void grid_draw(const struct grid *grid, const struct view *view, const GPtrArray *rows);

/* One whole line of the screen, cut to fit. */
void grid_draw_line(int line, int attributes, const char *format, ...) G_GNUC_PRINTF(3, 4);
