# `make agents`, as root: tries real coding agents against mocks. They are installed in AGENTS, which every
# user must be able to read, and no code of theirs runs outside ukrun.

AGENTS ?= /var/tmp/ukrun-agents
AGENT_PACKAGES ?= @anthropic-ai/claude-code @openai/codex @google/gemini-cli

.PHONY: agents
agents: packages-test
	@$(MAKE) $(SECOND_MAKE) programs $(GUEST_PROGRAMS)
	npm install --global --ignore-scripts --prefix '$(AGENTS)' $(AGENT_PACKAGES)
	$(BUILD)/ukrun --isolated --rw '$(AGENTS)' npm rebuild --global --prefix '$(AGENTS)' @anthropic-ai/claude-code
	AGENTS='$(AGENTS)' UKRUN_BUILD='$(abspath $(BUILD))' unshare --net \
		sh -c 'ip link set lo up && exec "$$@"' - $(PYTHON) -B -m pytest tests/agents/trial.py $(T)
