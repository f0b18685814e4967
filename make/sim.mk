# The program with which tests hold the simulator against a GPU.

DUMP_TENSORS := $(BUILD)/libexec/dump-tensors

$(DUMP_TENSORS): $(BUILD)/obj/tests/probes/dump_tensors.o $(ARCHIVE)
	@mkdir -p $(@D)
	@$(CC) $(ALL_LDFLAGS) $^ $(LIBRARIES) -o $@

dist test-unit: | $(DUMP_TENSORS)
