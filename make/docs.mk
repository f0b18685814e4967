# `make docs`: the reference page that is made from the table of tools.

.PHONY: docs

docs: $(BUILD)/bin/kwb
	@$< tools --format markdown >$(BUILD)/tools.md && mv $(BUILD)/tools.md docs/tools.md
	@echo "  made docs/tools.md"
