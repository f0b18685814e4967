# The tests. docs/development.md says what each kind covers.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
PYTEST ?= $(shell python3 -c 'import xdist' 2>/dev/null && echo python3 || echo /usr/bin/python3) -m pytest
# Tests that time a GPU must have it to themselves.
SIDE_BY_SIDE = $(if $(wildcard /dev/nvidiactl),,-n auto)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SUBMAKE = $(MAKE) --no-print-directory -j$$(nproc)

.PHONY: test test-unit test-sanitize test-gpu test-integration unit-tests lint format

unit-tests: $(UNIT_TESTS)

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(ARCHIVE)
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) $^ $(LIBRARIES) -lcmocka -o $@

test-unit: $(UNIT_TESTS)
	@for test in $^; do $$test || exit; done

test: setup
	@$(SUBMAKE) all unit-tests
	@$(SUBMAKE) test-unit
	KWB=$(BUILD)/bin/kwb $(PYTEST) $(SIDE_BY_SIDE) tests/cli tests/gpu

test-sanitize: setup
	@$(SUBMAKE) BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE)' all test-unit
	KWB=$(BUILD)/sanitize/bin/kwb $(PYTEST) $(SIDE_BY_SIDE) tests/cli -m 'not slow'

test-gpu: setup
	@$(SUBMAKE) dist
	cd $(DIST)/share/kwb && KWB=../../bin/kwb $(PYTEST) tests/gpu

test-integration: setup
	@$(SUBMAKE) all
	@scripts/test-integration $(BUILD)

lint:
	@scripts/lint $(LANGUAGE)

format:
	@git ls-files -co --exclude-standard '*.[ch]' '*.cu' '*.cuh' | xargs clang-format -i
	@git ls-files -co --exclude-standard '*.py' | xargs ruff format --quiet
