# ukctl. It alone links libgit2, so that a run does not load that.

all test-programs: $(BUILD)/ukctl

$(BUILD)/ukctl: $(BUILD)/cli/ukctl.o $(BUILD)/libukrun.a
	$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) -lgit2

.PHONY: install-ukctl
install: install-ukctl
install-ukctl: $(BUILD)/ukctl
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/ukctl"
