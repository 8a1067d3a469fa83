#include "libcurl.h"

#include "error.h"

#include <dlfcn.h>

struct libcurl libcurl;

bool libcurl_load(GError **error)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
#define FIND(name) (libcurl.name = dlsym(library, "curl_easy_" #name))
    return (library && FIND(init) && FIND(setopt) && FIND(perform) && FIND(getinfo) &&
            FIND(strerror) && FIND(cleanup)) ||
           fail(error, "cannot load libcurl: %s. Install the package libcurl4.", dlerror());
}
