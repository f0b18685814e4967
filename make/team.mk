# The web pages, and the programs behind `kwb serve` and `kwb --slurm`.

LIBRARIES += -lmd4c
TEAM_PROGRAMS := $(BUILD)/libexec/kwb-serve $(BUILD)/libexec/kwb-task

all: $(TEAM_PROGRAMS)

$(BUILD)/obj/workbench/render/web/site.o: workbench/render/web/site.css workbench/render/web/site.js

$(BUILD)/libexec/kwb-task: $(BUILD)/obj/workbench/front/task_main.o $(ARCHIVE)
$(BUILD)/libexec/kwb-serve: $(BUILD)/obj/workbench/front/http/serve_main.o $(ARCHIVE)
$(BUILD)/libexec/kwb-serve: LIBRARIES += -lmicrohttpd

$(TEAM_PROGRAMS):
	@mkdir -p $(@D)
	@echo "  LD $@"
	@$(CC) $(ALL_LDFLAGS) $^ $(LIBRARIES) -o $@
