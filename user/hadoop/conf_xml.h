/* The XML side of conf.c, which alone calls it. */
#pragma once

#include "hadoop/conf.h"

bool conf_xml_read_path(struct conf *conf, const char *path, GError **error);
bool conf_xml_read_restricted(struct conf *conf, int fd, const char *name, GError **error);
