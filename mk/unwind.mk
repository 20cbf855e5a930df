# ukrun-unwind, which ukrun looks for beside itself and in ../libexec/ukrun. libstdc++ demangles names.
UNWIND_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard supervisor/unwind/*.c))

$(BUILD)/ukrun-unwind: $(UNWIND_OBJECTS) $(BUILD)/libukrun.a
	$(CC) $(ALL_LDFLAGS) -o $@ $^ -lunwind-generic -lunwind -lelf -l:libstdc++.so.6

$(BUILD)/ukrun: | $(BUILD)/ukrun-unwind

-include $(UNWIND_OBJECTS:.o=.d)
