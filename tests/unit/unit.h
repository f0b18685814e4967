// What every unit test includes: cmocka, after the headers that it needs.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
// Keep this one last.
#include <cmocka.h>
