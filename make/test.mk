# The tests. docs/development.md says what each kind covers.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
# With this, tests hold the simulator against a GPU.
DUMP_TENSORS := $(BUILD)/libexec/dump-tensors
LINKED += $(UNIT_TESTS) $(DUMP_TENSORS)
PYTEST ?= $(shell python3 -c 'import xdist' 2>/dev/null && echo python3 || echo /usr/bin/python3) -m pytest
# Tests that time a GPU must have it to themselves.
SIDE_BY_SIDE = $(if $(wildcard /dev/nvidiactl),,-n auto)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

.PHONY: test test-unit test-sanitize test-aarch64 test-gpu test-integration unit-tests

unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): $(BUILD)/%: $(OBJ)/%.o
$(UNIT_TESTS): LINK_FLAGS := -lcmocka

$(DUMP_TENSORS): $(OBJ)/tests/probes/dump_tensors.o
dist test-unit: | $(DUMP_TENSORS)

test-unit: $(UNIT_TESTS)
	@for test in $^; do $(EMULATOR) $$test || exit; done

test: setup
	@$(SUBMAKE) all unit-tests
	@$(SUBMAKE) test-unit
	KWB=$(BUILD)/bin/kwb $(PYTEST) $(SIDE_BY_SIDE) tests/cli tests/gpu -m 'not sweep'

# GCC 12's LeakSanitizer guesses the size of a loaded library's thread-local block from its address,
# and crashes at exit when it guesses wrong. Leaks are still found without that guess.
test-sanitize: export ASAN_OPTIONS := intercept_tls_get_addr=0:$(ASAN_OPTIONS)
test-sanitize: setup
	@$(SUBMAKE) BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE)' all test-unit
	KWB=$(BUILD)/sanitize/bin/kwb $(PYTEST) $(SIDE_BY_SIDE) tests/cli -m 'not slow and not sweep'

test-aarch64: setup
	@scripts/test-aarch64 $(BUILD)/aarch64

test-gpu: setup
	@$(SUBMAKE) dist
	cd $(DIST)/share/kwb && KWB=../../bin/kwb $(PYTEST) tests/gpu

test-integration: setup
	@$(SUBMAKE) all $(DUMP_TENSORS)
	@scripts/test-integration $(BUILD)
