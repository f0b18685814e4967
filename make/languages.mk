# The helper that assembles plans written in PTX.

all: $(BUILD)/libexec/kwb-ptxas

$(BUILD)/libexec/kwb-ptxas: $(BUILD)/obj/workbench/jit/ptxas_main.o $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "  LD $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(LIBRARIES) -o $@
