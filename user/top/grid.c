#include "top/grid.h"

#include "error.h"
#include "output/output.h"

#include <curses.h>

enum { GAP = 1, NARROWEST_TEXT = 4, WIDEST_TEXT = 48 };

/* Text for the terminal's own character set, which may be ASCII. */
static char *displayable(const char *text)
{
    g_autofree char *safe = printable(text);
    return g_get_charset(NULL) ? g_steal_pointer(&safe) : g_str_to_ascii(safe, "C");
}

static int character_width(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

/* How many bytes from the start of `text` fit in `width` columns. */
static int bytes_within(const char *text, int width)
{
    const char *end = text;
    for (; *end && (width -= character_width(end)) >= 0; end = g_utf8_next_char(end))
        ;
    return end - text;
}

void grid_draw_line(int line, int attributes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *shown = displayable(text);
    attrset(attributes);
    mvhline(line, 0, ' ' | attributes, COLS);
    addnstr(shown, bytes_within(shown, COLS));
}

static char *cell_text(const struct field *field, const void *row)
{
    g_autofree char *text = output_cell(field, row);
    bool estimated = g_str_equal(field->name, "granted_mb") &&
                     ((const struct live_task *)row)->grant_estimated == 1;
    g_autofree char *marked = g_strconcat(estimated ? "~" : "", text, NULL);
    return displayable(marked);
}

/* Ids differ at their ends, so the first column loses its start when it is cut. */
static void draw_cell(int line, int left, int width, const struct field *field, const char *text)
{
    int excess = width_of(text) - width;
    if (excess <= 0) {
        mvaddstr(line, field_is_text(field) ? left : left - excess, text);
    } else if (left == 0) {
        for (excess++; excess > 0; text = g_utf8_next_char(text))
            excess -= character_width(text);
        mvprintw(line, left, "+%s", text);
    } else {
        mvprintw(line, left, "%.*s+", bytes_within(text, width - 1), text);
    }
}

/* Narrows text until the main columns fit. The first stays twice as wide as the others. */
static void squeeze(const struct live_layout *layout, int *widths)
{
    for (;;) {
        int total = -GAP;
        size_t widest = 0;
        for (size_t i = 0; i < layout->main_field_count; i++) {
            total += widths[i] + GAP;
            if (field_is_text(&layout->fields[i]) && i > 0 && widths[i] * 2 > widths[0] &&
                (!widest || widths[i] > widths[widest]))
                widest = i;
        }
        if (total <= COLS || widths[widest] <= NARROWEST_TEXT)
            return;
        widths[widest]--;
    }
}

static int *column_widths(const struct live_layout *layout, void *const *rows, int count)
{
    int *widths = g_new0(int, layout->field_count);
    for (size_t i = 0; i < layout->field_count; i++) {
        widths[i] = width_of(layout->fields[i].heading);
        for (int row = 0; row < count; row++) {
            g_autofree char *text = cell_text(&layout->fields[i], rows[row]);
            widths[i] = CLAMP(width_of(text), widths[i], WIDEST_TEXT);
        }
    }
    squeeze(layout, widths);
    return widths;
}

static int row_attributes(const struct grid *grid, const struct view *view, const void *row,
                          int index)
{
    bool near_limit = view->layout == &live_tasks &&
                      ((const struct live_task *)row)->grant_percent >= NEAR_LIMIT_PERCENT;
    return (near_limit ? A_BOLD | COLOR_PAIR(GRID_WARNING_COLOURS) : 0) |
           (index == grid->selected_row ? A_REVERSE : 0);
}

void grid_draw(const struct grid *grid, const struct view *view, const GPtrArray *rows)
{
    const struct live_layout *layout = view->layout;
    int count = MIN((int)rows->len - grid->first_row, grid->height);
    void *const *shown = count > 0 ? rows->pdata + grid->first_row : NULL;
    g_autofree int *widths = column_widths(layout, shown, count);
    for (int row = 0; row < count; row++)
        grid_draw_line(grid->top + 1 + row,
                       row_attributes(grid, view, shown[row], grid->first_row + row), " ");

    size_t column = 0;
    for (int left = 0; column < layout->field_count && left + widths[column] <= COLS;
         left += widths[column++] + GAP) {
        const struct field *field = &layout->fields[column];
        attrset(field == view->sort ? A_BOLD | A_UNDERLINE : A_BOLD);
        draw_cell(grid->top, left, widths[column], field, field->heading);
        for (int row = 0; row < count; row++) {
            g_autofree char *text = cell_text(field, shown[row]);
            attrset(row_attributes(grid, view, shown[row], grid->first_row + row));
            draw_cell(grid->top + 1 + row, left, widths[column], field, text);
        }
    }
}
