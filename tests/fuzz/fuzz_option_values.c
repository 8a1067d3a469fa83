/* The values of options: addresses, times and sizes. Nothing is bound or looked up. */
#include "agent/server_socket.h"
#include "hadoop/conf.h"
#include "output/timestamp.h"
#include "report/selection.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = fuzz_text(data, size), *host = NULL;
    int port;
    int64_t number;
    if (address_split(text, &host, &port, NULL))
        g_assert(port >= 0 && port <= UINT16_MAX);
    since_parse(text, &number, NULL);
    conf_parse_bytes(text, &number);
    if (timestamp_parse(text, &number))
        g_free(timestamp_format(number, TIMESTAMP_NANOSECOND));
    return 0;
}
