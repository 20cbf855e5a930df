# `make bench`. B holds more arguments, as in: make bench B='--runs 9 --only cc-build,start'
# `make bench-docs` also writes the figures into docs/speed.md.

.PHONY: bench bench-docs
bench bench-docs: packages-bench
	@$(MAKE) $(SECOND_MAKE) --silent $(BUILD)/ukrun $(BUILD)/ukctl $(BUILD)/bench/floor
	@/usr/bin/python3 -B -m bench --build '$(BUILD)' $(if $(filter bench-docs,$@),--write docs/speed.md) $(B)

$(BUILD)/bench/floor: $(BUILD)/bench/floor.o
	$(CC) $(ALL_LDFLAGS) -o $@ $^
