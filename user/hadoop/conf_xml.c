#include "hadoop/conf_xml.h"

#include "error.h"

#include <errno.h>
#include <expat.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 32 << 10,
    MAX_MARKUP_BYTES = 1 << 20, /* of one tag or comment, which Expat holds whole and rescans */
    MAX_NODES = 200000,         /* elements and attributes; a job.xml has about 6,000 */
    MAX_DEPTH = 32,             /* of elements and included files together */
    NAMESPACE_END = ' ',
};

enum element { PROPERTY, NAME, VALUE, FINAL, CONFIGURATION, INCLUDE, FALLBACK, OTHER_ELEMENT };

/* One file, with all that it includes. */
struct load {
    struct conf *conf;
    bool restricted;
    int64_t bytes, nodes, depth;
    GError *error;
};

struct document {
    struct load *load;
    XML_Parser parser;
    const char *path;
    GString *text;
    char *key, *value;
    char *missing_include; /* until its fallback is met */
    bool started, final, in_fallback;
};

static bool read_document(struct load *load, int fd, const char *path);

G_GNUC_PRINTF(2, 3) static void refuse(struct document *document, const char *format, ...)
{
    if (document->load->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fail(&document->load->error, "%s, line %lu: %s", document->path,
         XML_GetCurrentLineNumber(document->parser), cause);
    XML_StopParser(document->parser, XML_FALSE);
}

static const char *local_name(const char *name)
{
    const char *end = strrchr(name, NAMESPACE_END);
    return end ? end + 1 : name;
}

static enum element element_named(const char *qualified_name)
{
    static const char *const names[OTHER_ELEMENT] = {"property",      "name",    "value",   "final",
                                                     "configuration", "include", "fallback"};
    const char *name = local_name(qualified_name);
    enum element element = 0;
    while (element < OTHER_ELEMENT &&
           (*name != *names[element] || strcmp(name, names[element]) != 0))
        element++;
    return element;
}

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (g_str_equal(local_name(attributes[0]), name))
            return attributes[1];
    return NULL;
}

static void replace(char **member, const char *text)
{
    g_free(*member);
    *member = g_strdup(text);
}

/* The local file that a reference names, or NULL after refusing it. */
static char *resolve(struct document *document, const char *reference)
{
    const char *scheme = g_uri_peek_scheme(reference);
    if (!scheme) {
        g_autofree char *folder = g_path_get_dirname(document->path);
        return g_build_filename(g_path_is_absolute(reference) ? "" : folder, reference, NULL);
    }
    char *path = g_filename_from_uri(reference, NULL, NULL);
    if (!path)
        refuse(document, "'%s' is not a local file. Fetch it, and include the copy.", reference);
    return path;
}

static void include(struct document *document, const char *reference)
{
    if (document->load->restricted) {
        refuse(document, "a task's configuration may not include other files.");
        return;
    }
    g_autofree char *path = resolve(document, reference);
    if (!path)
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        if (!read_document(document->load, fd, path))
            XML_StopParser(document->parser, XML_FALSE);
        close(fd);
    } else if (errno == ENOENT) {
        replace(&document->missing_include, path);
    } else {
        refuse(document, "cannot include %s: %s.", path, g_strerror(errno));
    }
}

static bool within_limits(struct document *document)
{
    struct load *load = document->load;
    load->nodes += 1 + XML_GetSpecifiedAttributeCount(document->parser) / 2;
    if (++load->depth > MAX_DEPTH)
        refuse(document, "nested over %d deep. Look for a file that includes itself.", MAX_DEPTH);
    if (load->nodes > MAX_NODES)
        refuse(document, "over %d elements and attributes. Use a smaller file.", MAX_NODES);
    return !load->error;
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct document *document = context;
    if (!within_limits(document))
        return;
    enum element element = element_named(name);
    if (!document->started && element != PROPERTY && element != CONFIGURATION)
        refuse(document, "starts with <%.40s>, not <configuration>. Give a job.xml or a site file.",
               local_name(name));
    document->started = true;

    if (element == PROPERTY) {
        replace(&document->key, attribute(attributes, "name"));
        replace(&document->value, attribute(attributes, "value"));
        document->final = g_strcmp0(attribute(attributes, "final"), "true") == 0;
    } else if (element == INCLUDE && attribute(attributes, "href")) {
        include(document, attribute(attributes, "href"));
    } else if (element == FALLBACK) {
        document->in_fallback = true;
    } else if (element == NAME || element == VALUE || element == FINAL) {
        g_string_truncate(document->text, 0);
    }
}

static void on_text(void *context, const char *text, int length)
{
    GString *held = ((struct document *)context)->text;
    /* One byte past the limit is kept, so that a cut value is never taken for a whole one. */
    g_string_append_len(held, text, MIN((size_t)length, CONF_MAX_TEXT_BYTES + 1 - held->len));
}

static void on_end(void *context, const char *name)
{
    struct document *document = context;
    enum element element = element_named(name);
    const GString *text = document->text;
    document->load->depth--;
    if (element == NAME && text->len) {
        replace(&document->key, text->str);
        g_strstrip(document->key);
    } else if (element == VALUE && text->len) {
        replace(&document->value, text->str);
    } else if (element == FINAL) {
        document->final = g_str_equal(text->str, "true");
    } else if (element == PROPERTY) {
        if (document->key && (!document->in_fallback || document->missing_include))
            conf_set(document->load->conf, document->key, document->value, document->final);
    } else if (element == INCLUDE) {
        if (document->missing_include && !document->in_fallback)
            refuse(document, "the included %s does not exist. Put it there, or add a fallback.",
                   document->missing_include);
        replace(&document->missing_include, NULL);
        document->in_fallback = false;
    }
}

static bool feed(struct document *document, int fd)
{
    struct load *load = document->load;
    XML_Parser parser = document->parser;
    for (int64_t fed = 0; !load->error;) {
        void *buffer = XML_GetBuffer(parser, CHUNK_BYTES);
        ssize_t length = buffer ? read(fd, buffer, CHUNK_BYTES) : -1;
        if (length < 0)
            return fail(&load->error, "cannot read %s: %s. Give a job.xml or a site file.",
                        document->path, g_strerror(errno));
        fed += length;
        if ((load->bytes += length) > CONF_MAX_BYTES)
            refuse(document, "over %d MiB of configuration. Use a smaller file.",
                   CONF_MAX_BYTES >> 20);
        else if (XML_ParseBuffer(parser, length, length == 0) != XML_STATUS_OK)
            refuse(document, "%s. Correct the XML.", XML_ErrorString(XML_GetErrorCode(parser)));
        else if (length == 0)
            return true;
        else if (fed - XML_GetCurrentByteIndex(parser) > MAX_MARKUP_BYTES)
            refuse(document, "a tag or comment is over 1 MiB long. Close it.");
    }
    return false;
}

static int on_external_entity(XML_Parser parser, const char *entity_context,
                              G_GNUC_UNUSED const char *base, const char *reference,
                              G_GNUC_UNUSED const char *public_id)
{
    struct document *document = XML_GetUserData(parser);
    g_autofree char *path = within_limits(document) ? resolve(document, reference) : NULL;
    if (!path)
        return XML_STATUS_ERROR;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        refuse(document, "cannot read the entity %s: %s.", path, g_strerror(errno));
        return XML_STATUS_ERROR;
    }
    const char *outer_path = document->path;
    document->path = path;
    document->parser = XML_ExternalEntityParserCreate(parser, entity_context, NULL);
    bool read = feed(document, fd);
    XML_ParserFree(document->parser);
    document->parser = parser;
    document->path = outer_path;
    document->load->depth--;
    close(fd);
    return read ? XML_STATUS_OK : XML_STATUS_ERROR;
}

static void refuse_definitions(void *context, G_GNUC_UNUSED const char *name,
                               G_GNUC_UNUSED const char *system_id,
                               G_GNUC_UNUSED const char *public_id, int has_definitions)
{
    if (has_definitions)
        refuse(context, "a task's configuration may not define entities.");
}

/* Expat knows only Unicode and Latin-1 by itself. This adds the other one-byte encodings. */
static int describe_encoding(G_GNUC_UNUSED void *context, const char *name, XML_Encoding *encoding)
{
    for (size_t byte = 1; byte < G_N_ELEMENTS(encoding->map); byte++) {
        g_autofree char *text = g_convert(&(char){(char)byte}, 1, "UTF-8", name, NULL, NULL, NULL);
        encoding->map[byte] = text && *text ? (int)g_utf8_get_char(text) : -1;
    }
    return XML_STATUS_OK;
}

static bool read_document(struct load *load, int fd, const char *path)
{
    g_autoptr(GString) text = g_string_new(NULL);
    XML_Parser parser = XML_ParserCreateNS(NULL, NAMESPACE_END);
    struct document document = {.load = load, .parser = parser, .path = path, .text = text};
    XML_SetUserData(parser, &document);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    if (load->restricted) {
        XML_SetStartDoctypeDeclHandler(parser, refuse_definitions);
    } else {
        XML_SetExternalEntityRefHandler(parser, on_external_entity);
        XML_SetUnknownEncodingHandler(parser, describe_encoding, NULL);
    }
    bool read = feed(&document, fd);
    XML_ParserFree(parser);
    g_free(document.key);
    g_free(document.value);
    g_free(document.missing_include);
    return read;
}

static bool load_file(struct load *load, int fd, const char *path, GError **error)
{
    if (read_document(load, fd, path))
        return true;
    g_propagate_error(error, load->error);
    return false;
}

bool conf_xml_read_path(struct conf *conf, const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(error, "cannot open %s: %s. Check the path.", path, g_strerror(errno));
    bool read = load_file(&(struct load){.conf = conf}, fd, path, error);
    close(fd);
    return read;
}

bool conf_xml_read_restricted(struct conf *conf, int fd, const char *name, GError **error)
{
    return load_file(&(struct load){.conf = conf, .restricted = true}, fd, name, error);
}
