#include "error.h"
#include "report/html.h"

#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden")))

EMBED(page_markup, "user/report/page.html");
EMBED(page_style, "user/report/page.css");
EMBED(page_script, "user/report/page.js");
EMBED(chart_library, CHART_JS);

json_t *html_text(const char *text)
{
    g_autofree char *safe = text ? printable(text) : NULL;
    return safe ? json_string(safe) : json_null();
}

static void print_data(const json_t *data)
{
    g_autofree char *text = json_dumps(data, JSON_STYLE);
    /* With no '<', nothing that a task is named can end the element. */
    for (const char *at = text; *at; at++)
        if (*at == '<')
            fputs("\\u003c", stdout);
        else
            putchar(*at);
}

void html_page_print(const json_t *data)
{
    printf("%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">", page_markup,
           page_style);
    print_data(data);
    printf("</script>\n<script>%s</script>\n<script>\n%s</script>\n", chart_library, page_script);
}
