# What policy files and --backtrace need.

# inih is linked in, so that a run without a policy file does not load it.
LIBS += -l:libinih.a

# ukrun-unwind, which ukrun looks for beside itself and in ../libexec/ukrun. libstdc++ demangles names.
UNWIND_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard supervisor/unwind/*.c))

$(BUILD)/ukrun-unwind: $(UNWIND_OBJECTS) $(addprefix $(BUILD)/base/,buffer.o confinement.o message.o text.o)
	$(CC) $(ALL_LDFLAGS) -o $@ $^ -lunwind-generic -lunwind -lelf -l:libstdc++.so.6

$(BUILD)/ukrun: | $(BUILD)/ukrun-unwind

.PHONY: install-unwind
install: install-unwind
install-unwind: $(BUILD)/ukrun-unwind
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/libexec/ukrun/ukrun-unwind"

-include $(UNWIND_OBJECTS:.o=.d)
