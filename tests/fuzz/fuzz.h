/* Gives a fuzzer's input the forms that parsers take. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* With a NUL after it. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    return memcpy(g_malloc0(size + 1), data, size);
}

/* A file in memory, open at its start. It is the same descriptor each time. */
static inline int fuzz_file(const uint8_t *data, size_t size)
{
    static int fd = -1;
    if (fd < 0)
        fd = memfd_create("input", 0);
    if (ftruncate(fd, 0) != 0 || pwrite(fd, data, size, 0) != (ssize_t)size ||
        lseek(fd, 0, SEEK_SET) != 0)
        g_error("cannot write the input to a file");
    return fd;
}
