# `make install` and `make uninstall`, with PREFIX and DESTDIR.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX:~/%=$(HOME)/%)
INSTALLED := bin/kwb include/kwb.h lib/kwb lib/libkwb.so lib/libkwb.so.0 lib/pkgconfig/kwb.pc \
  share/kwb share/man/man1/kwb.1 share/bash-completion/completions/kwb \
  share/zsh/site-functions/_kwb share/fish/vendor_completions.d/kwb.fish

.PHONY: install uninstall

# A toolkit that `make setup` put into the checkout comes along, so that the checkout can go.
install: all
	@scripts/install-tree $(BUILD) "$(ROOT)" $(CORPUS)
	@$(if $(findstring /.deps/,$(CUDA)),scripts/copy-cuda $(BUILD)/cuda "$(ROOT)/lib/kwb/cuda")
	@echo "  installed into $(ROOT)"

uninstall:
	@rm -rf $(INSTALLED:%="$(ROOT)"/%) "$(ROOT)"/libexec/kwb-*
	@echo "  removed from $(ROOT)"
