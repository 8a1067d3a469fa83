/* libcurl, loaded by the commands that use it. Linked, it and its 20 libraries slow every start. */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdbool.h>

/* The curl_easy_ functions, once libcurl_load() has succeeded. */
extern struct libcurl {
    typeof(curl_easy_init) *init;
    typeof(curl_easy_setopt) *setopt;
    typeof(curl_easy_perform) *perform;
    typeof(curl_easy_getinfo) *getinfo;
    typeof(curl_easy_strerror) *strerror;
    typeof(curl_easy_cleanup) *cleanup;
} libcurl;

bool libcurl_load(GError **error);
