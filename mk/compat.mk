# `make compat`. M holds more arguments, as in: make compat M='--runs 1 gcc cpython:test_os'

PACKAGES_compat := $(PACKAGES_build) python3=/usr/bin/python3 iproute2=/*bin/ip procps=/usr/bin/pgrep

.PHONY: compat
compat:
	@$(PACKAGE_TOOL) install $(call quoted,$(PACKAGES_compat))
	@$(MAKE) $(SECOND_MAKE) --silent $(BUILD)/ukrun $(BUILD)/ukctl $(GUEST_PROGRAMS) $(IDENTITIES)
	@PYTHONPATH=compat-matrix /usr/bin/python3 -B -m matrix --build '$(BUILD)' --install $(M)
