# `make` builds build/bin/kwb and installs nothing. docs/development.md lists the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
CUDA ?= $(shell scripts/find-cuda)
VERSION := $(shell sed -n 's/.*KWB_VERSION "\(.*\)"/\1/p' workbench/base/install.h)

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(CI),-Werror)
INCLUDES := -Iworkbench -isystem $(CUDA)/include -isystem $(CUDA)/extras/CUPTI/include
LANGUAGE := -std=c11 -D_GNU_SOURCE $(INCLUDES)
ALL_CFLAGS := $(LANGUAGE) $(WARNINGS) -fPIC -fvisibility=hidden -ffp-contract=off -MMD -MP $(CFLAGS)
ALL_LDFLAGS := $(CFLAGS) -Wl,--as-needed -Wl,-rpath,'$$ORIGIN/../lib' $(LDFLAGS)
# Nettle goes into the programs where it can: a copy in dist/lib would hide the host's newer one from
# the host's GnuTLS, which then fails to load, and libcurl and the server with it.
STATIC_NETTLE := -l:libnettle.a -Wl,--exclude-libs,libnettle.a
NETTLE := $(if $(wildcard $(shell $(CC) -print-file-name=libnettle.a)),$(STATIC_NETTLE),-lnettle)
LIBRARIES := -lcjson $(NETTLE) -lsqlite3 -lpthread -ldl -lm

SOURCES := $(shell find workbench -name '*.c')
MAINS := $(filter %main.c,$(SOURCES))
OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(MAINS),$(SOURCES)))
ARCHIVE := $(BUILD)/obj/libkwb.a
PROGRAMS := $(BUILD)/bin/kwb $(BUILD)/libexec/kwb-nvrtc $(BUILD)/libexec/kwb-worker
CORPUS := $(wildcard plans kernels knowledge devlogs skills docs examples)

.PHONY: all clean setup demo
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAMS) $(CORPUS:%=$(BUILD)/share/kwb/%) $(BUILD)/cuda

$(BUILD)/obj/%.o: %.c | $(BUILD)/cuda
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(ALL_CFLAGS) -c $< -o $@

# These embed text, which the compiler's dependency lists leave out.
$(BUILD)/obj/workbench/jit/cuda_source.o: workbench/jit/reflect.cuh
$(BUILD)/obj/workbench/judge/scan.o: workbench/judge/scan.cu

$(ARCHIVE): $(OBJECTS)
	@rm -f $@ && $(AR) qcsT $@ $^

$(BUILD)/bin/kwb: $(BUILD)/obj/workbench/front/main.o $(ARCHIVE)
$(BUILD)/libexec/kwb-worker: $(BUILD)/obj/workbench/worker/worker_main.o $(ARCHIVE)
$(BUILD)/libexec/kwb-nvrtc: $(BUILD)/obj/workbench/jit/nvrtc_main.o $(ARCHIVE)
$(BUILD)/libexec/kwb-nvrtc: ALL_LDFLAGS += -rdynamic

$(PROGRAMS):
	@mkdir -p $(@D)
	@echo "  LD $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(LIBRARIES) -o $@

$(BUILD)/share/kwb/%:
	@mkdir -p $(@D) && ln -sfnr $* $@

$(BUILD)/cuda:
	@scripts/setup --check
	@mkdir -p $(@D) && ln -sfn $(abspath $(CUDA)) $@

setup:
	@scripts/setup

demo: setup
	@$(MAKE) --no-print-directory -j$$(nproc) all
	@scripts/demo $(BUILD)/bin/kwb

clean:
	rm -rf $(BUILD)

include $(wildcard make/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
