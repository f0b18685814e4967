// Changing a text by quoting the part that is to go.
#pragma once

#include "base/text.h"

// `text` with `old` replaced. NULL unless `old` occurs exactly once; the error then says where it
// occurs, or where it stops matching. `path` names the text in messages.
const char *edit_apply(Arena *arena, const char *path, const char *text, const char *old,
                       const char *replacement, Error *error);
