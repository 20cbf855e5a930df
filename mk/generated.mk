# What is made at build time and compiled into ukrun: the loader's image and the seccomp filter.
GENERATED := $(BUILD)/generated

# The loader runs without a C library, so it takes none of the user's flags, hardening or sanitizers.
LOADER_FLAGS := -std=gnu11 -O2 -ffreestanding -fno-builtin -fPIE -fno-stack-protector -fcf-protection=none \
	-fno-asynchronous-unwind-tables -nostdlib -static-pie -s -Wl,--build-id=none,-T,guest/loader/loader.ld

$(GENERATED)/loader: $(wildcard guest/loader/* guest/arch/*)
	@mkdir -p $(@D)
	$(CC) -I. $(WARNINGS) $(LOADER_FLAGS) -o $@ guest/loader/loader.c

$(GENERATED)/loader.inc: $(GENERATED)/loader
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

FILTER_SOURCES := supervisor/generate/filter.c syscalls/table.c

$(GENERATED)/make-filter: $(FILTER_SOURCES) syscalls/table.h syscalls/rules.h guest/loader/protocol.h
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -DTABLE_WITHOUT_HANDLERS -std=gnu11 $(WARNINGS) -o $@ $(FILTER_SOURCES) -lseccomp

$(GENERATED)/filter.inc: $(GENERATED)/make-filter
	$< >$@

$(BUILD)/guest/loader_file.o: $(GENERATED)/loader.inc
$(BUILD)/supervisor/filter.o: $(GENERATED)/filter.inc

.PHONY: generated
generated: $(GENERATED)/loader.inc $(GENERATED)/filter.inc
