# `make bench`. B holds more arguments, as in: make bench B='--runs 9 --only cc-build,start'

.PHONY: bench
bench: packages-bench
	@$(MAKE) $(SECOND_MAKE) --silent $(BUILD)/ukrun $(BUILD)/bench/floor
	@/usr/bin/python3 -B -m bench --build '$(BUILD)' $(B)

$(BUILD)/bench/floor: $(BUILD)/bench/floor.o
	$(CC) $(ALL_LDFLAGS) -o $@ $^
