// The names that the first release shipped. Whatever has been shipped since gives way to a user's.
#pragma once

#include <stdbool.h>

bool name_is_reserved(const char *name);  // of an op or a plan
bool suite_is_reserved(const char *name);
bool article_is_reserved(const char *id);
