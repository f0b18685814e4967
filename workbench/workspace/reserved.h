// The names that no op or plan of a user's may take: those that the first release shipped.
#pragma once

#include <stdbool.h>

bool name_is_reserved(const char *name);
