# `make dist`: a tree that runs from anywhere, without root or a network, and its tarball.

DIST := $(BUILD)/dist
.PHONY: dist

dist: all
	@scripts/make-dist $(BUILD) $(DIST) $(CORPUS)
	@tar -C $(BUILD) --transform 's,^dist,kwb-$(VERSION),S' -czf $(BUILD)/kwb-$(VERSION).tar.gz dist
	@echo "  made $(DIST) and $(BUILD)/kwb-$(VERSION).tar.gz"
