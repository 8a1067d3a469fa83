#include "top/screen.h"

#include "error.h"
#include "output/output.h"
#include "top/grid.h"

#include <curses.h>
#include <inttypes.h>
#include <unistd.h>

enum { ESCAPE = 27, DELETE = 127, LINES_AROUND_ROWS = 4, MAX_FILTER_BYTES = 200 };

struct screen {
    struct source *source;
    struct screen_options now;
    GPtrArray *rows, *shown;
    GError *trouble;
    GString *filter;
    bool typing;
    struct grid grid;
    int64_t followed_pid; /* the cursor stays on this task as the order changes; 0 for none */
    int64_t next_reading_us;
};

static struct view *current_view(struct screen *screen)
{
    return screen->now.root_pid ? &screen->now.processes : &screen->now.tasks;
}

static void take_reading(struct screen *screen)
{
    g_clear_error(&screen->trouble);
    g_clear_pointer(&screen->rows, g_ptr_array_unref);
    screen->rows = screen->now.root_pid
                       ? source_processes(screen->source, screen->now.root_pid, &screen->trouble)
                       : source_tasks(screen->source, &screen->trouble);
    if (!screen->rows)
        screen->rows = g_ptr_array_new();
    screen->next_reading_us = g_get_monotonic_time() + screen->now.interval_ms * 1000L;
}

static int64_t task_pid_at(const struct screen *screen, int row)
{
    if (screen->now.root_pid || row >= (int)screen->shown->len)
        return 0;
    return ((struct live_task *)screen->shown->pdata[row])->root_pid;
}

static int within(int value, int lowest, int highest)
{
    return MAX(lowest, MIN(value, highest));
}

static void arrange(struct screen *screen)
{
    screen->now.tasks.filter = screen->filter->str;
    g_clear_pointer(&screen->shown, g_ptr_array_unref);
    screen->shown = view_select(current_view(screen), screen->rows);
    int count = screen->shown->len;
    struct grid *grid = &screen->grid;
    for (int row = 0; screen->followed_pid && row < count; row++)
        if (task_pid_at(screen, row) == screen->followed_pid)
            grid->selected_row = row;
    grid->height = MAX(LINES - LINES_AROUND_ROWS, 1);
    grid->selected_row = within(grid->selected_row, 0, count - 1);
    grid->first_row =
        within(grid->first_row, grid->selected_row - grid->height + 1, grid->selected_row);
    grid->first_row = within(grid->first_row, 0, count - grid->height);
}

static void draw_totals(const struct screen *screen)
{
    double cpu_percent = 0, memory = 0, granted = 0;
    for (unsigned i = 0; i < screen->shown->len; i++) {
        const struct live_task *task = screen->shown->pdata[i];
        cpu_percent += task->cpu_percent > 0 ? task->cpu_percent : 0;
        memory += MAX(task->memory_bytes, 0);
        granted += MAX(task->granted_mb, 0);
    }
    g_autofree char *held = output_human(FIELD_BYTES, memory);
    g_autofree char *grants =
        output_human(FIELD_MEGABYTES, granted > 0 ? (int64_t)granted : UNKNOWN);
    grid_draw_line(0, A_BOLD, "%u of %u tasks   CPU %.1f%%   memory %s   granted %s",
                   screen->shown->len, screen->rows->len, cpu_percent, held, grants);
}

static void draw(struct screen *screen)
{
    const struct view *view = current_view(screen);
    erase();
    if (screen->trouble)
        grid_draw_line(0, A_BOLD | COLOR_PAIR(GRID_WARNING_COLOURS), "%s",
                       screen->trouble->message);
    else if (screen->now.root_pid)
        grid_draw_line(0, A_BOLD, "%u processes in the task of pid %" PRId64, screen->rows->len,
                       screen->now.root_pid);
    else
        draw_totals(screen);
    bool filtered = view->filter && *view->filter;
    grid_draw_line(1, A_NORMAL, "sorted by %s%s%s%s", view->sort->name,
                   view->reversed ? ", reversed" : "", filtered ? "   filter: " : "",
                   filtered ? view->filter : "");
    grid_draw(&screen->grid, view, screen->shown);
    if (screen->typing)
        grid_draw_line(LINES - 1, A_REVERSE, "Filter (Enter keeps, Esc clears): %s",
                       screen->filter->str);
    else
        grid_draw_line(LINES - 1, A_REVERSE, "q quit   < > sort   r reverse   %s",
                       screen->now.root_pid ? "Esc back" : "/ filter   Enter processes");
    refresh();
}

static void type_filter(struct screen *screen, int key)
{
    GString *filter = screen->filter;
    if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        const char *last = g_utf8_find_prev_char(filter->str, filter->str + filter->len);
        g_string_truncate(filter, last ? last - filter->str : 0);
    } else if (key == ESCAPE) {
        g_string_truncate(filter, 0);
    } else if (key >= ' ' && key <= UCHAR_MAX && filter->len < MAX_FILTER_BYTES) {
        g_string_append_c(filter, key);
    }
    screen->typing = key != ESCAPE && key != '\n' && key != KEY_ENTER;
}

static void move_cursor(struct screen *screen, int rows)
{
    screen->grid.selected_row =
        within(screen->grid.selected_row + rows, 0, (int)screen->shown->len - 1);
    if (!screen->now.root_pid)
        screen->followed_pid = task_pid_at(screen, screen->grid.selected_row);
}

static void move_sort(struct view *view, int columns)
{
    size_t count = view->layout->field_count;
    view->sort =
        &view->layout->fields[(view->sort - view->layout->fields + count + columns) % count];
}

/* Pid 0 returns to the list of tasks. */
static void open_task(struct screen *screen, int64_t root_pid)
{
    screen->followed_pid = root_pid ?: screen->now.root_pid;
    screen->now.root_pid = root_pid;
    screen->grid.selected_row = 0;
    take_reading(screen);
}

static void press(struct screen *screen, int key)
{
    int64_t selected_pid = task_pid_at(screen, screen->grid.selected_row);
    if (key == KEY_UP || key == 'k')
        move_cursor(screen, -1);
    else if (key == KEY_DOWN || key == 'j')
        move_cursor(screen, 1);
    else if (key == KEY_PPAGE || key == KEY_HOME)
        move_cursor(screen, key == KEY_HOME ? -(int)screen->shown->len : -screen->grid.height);
    else if (key == KEY_NPAGE || key == KEY_END)
        move_cursor(screen, key == KEY_END ? (int)screen->shown->len : screen->grid.height);
    else if (key == '<' || key == KEY_LEFT)
        move_sort(current_view(screen), -1);
    else if (key == '>' || key == KEY_RIGHT)
        move_sort(current_view(screen), 1);
    else if (key == 'r')
        current_view(screen)->reversed ^= true;
    else if (key == '/')
        screen->typing = !screen->now.root_pid;
    else if ((key == '\n' || key == KEY_ENTER) && selected_pid)
        open_task(screen, selected_pid);
    else if (key == ESCAPE && screen->now.root_pid)
        open_task(screen, 0);
    else if (key == ESCAPE)
        g_string_truncate(screen->filter, 0);
}

static void interact(struct screen *screen)
{
    /* A terminal that has hung up is a terminal no more. */
    while (isatty(STDIN_FILENO)) {
        if (g_get_monotonic_time() >= screen->next_reading_us)
            take_reading(screen);
        arrange(screen);
        draw(screen);
        timeout(MAX(screen->next_reading_us - g_get_monotonic_time(), 0) / 1000 + 1);
        int key = getch();
        if (screen->typing)
            type_filter(screen, key);
        else if (key == 'q')
            return;
        else
            press(screen, key);
    }
}

static bool open_terminal(GError **error)
{
    if (!newterm(NULL, stdout, stdin))
        return fail(error, "cannot draw on a terminal of type '%s'. Set TERM, or use --once.",
                    g_getenv("TERM") ?: "");
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    set_escdelay(50);
    curs_set(0);
    if (!g_getenv("NO_COLOR") && start_color() == OK && use_default_colors() == OK)
        init_pair(GRID_WARNING_COLOURS, COLOR_RED, -1);
    return true;
}

bool screen_run(struct source *source, const struct screen_options *options, GError **error)
{
    g_autoptr(GString) filter = g_string_new(options->tasks.filter);
    struct screen screen = {.source = source, .now = *options, .filter = filter, .grid.top = 2};
    take_reading(&screen);
    bool started =
        screen.trouble ? fail(error, "%s", screen.trouble->message) : open_terminal(error);
    if (started) {
        interact(&screen);
        endwin();
    }
    g_clear_error(&screen.trouble);
    g_clear_pointer(&screen.shown, g_ptr_array_unref);
    g_ptr_array_unref(screen.rows);
    return started;
}
