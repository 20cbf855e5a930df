/*
 * ukctl reviews and manages sandboxes. Each command is a struct command in a file of its own, with one line
 * here and one in the table of cli/ukctl.c. The main program reads the command line, opens what the command
 * needs, and closes it afterwards. Reports go to `stdout`, whose errors the main program checks.
 */
#pragma once

#include <jansson.h>

#include "base/strings.h"
#include "store/store.h"

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

enum ukctl_status {
	UKCTL_OK,
	UKCTL_CONFLICT, /* or a failed check */
	UKCTL_ERROR,    /* or misuse */
};

enum command_need {
	NEEDS_NOTHING,
	NEEDS_POLICY,
	NEEDS_SANDBOX,       /* its directory, without a lock or the layer */
	NEEDS_LAYER,         /* shared with runs, which may change it between transactions */
	NEEDS_LAYER_ALONE,   /* no run is live, and none starts */
	NEEDS_LAYER_CREATED, /* the same, and the sandbox is made if no run has made it yet */
};

struct command_option {
	const char *name;
	char letter; /* or 0 */
	const char *help;
};

enum {
	COMMAND_OPTIONS_MAX = 8,
	OPERANDS_ANY = 1 << 30,
};

struct invocation {
	const struct command *command;
	bool options[COMMAND_OPTIONS_MAX]; /* which of the command's were given */
	bool json, help, version;
	char *name, *workspace; /* as typed, or NULL */
	struct strings operands;

	/* A plain run's, in the workspace that the sandbox was made for. */
	struct policy policy;
	/* Until the first run, a workspace's sandbox has an empty layer, and `dir` is -1. */
	struct sandbox sandbox;
	struct store *store;
};

struct command {
	const char *name;
	const char *usage; /* the operands, for the help */
	const char *summary;
	size_t least, most; /* operands */
	struct command_option options[COMMAND_OPTIONS_MAX];
	bool has_json;
	bool takes_raw_words; /* all that follows its name is an operand */
	enum command_need need;
	enum ukctl_status (*run)(struct invocation *call); /* has printed the cause of a failure */
};

/* ukctl_arguments.c. `commands` ends with NULL. On failure it has printed the cause and the way out. */
int ukctl_parse(struct invocation *call, const struct command *const *commands, char *const *words);
void ukctl_print_help(const struct command *command, const struct command *const *commands);

/*
 * ukctl_sandbox.c. A command whose need depends on its options declares less and calls this itself.
 * On failure it has printed the cause and the way out.
 */
int ukctl_open(struct invocation *call, enum command_need need);
void ukctl_close(struct invocation *call);

/* ukctl_output.c. Prints a name, quoted as git does if it is odd. */
void ukctl_print_name(const char *name);

/* A JSON string, or null for NULL. If the text is not UTF-8, the bytes that are not printable become \xNN. */
json_t *ukctl_json_text(const char *text);

/* Prints the value on one line, in ASCII. NULL stands for a lack of memory. */
enum ukctl_status ukctl_print_json(const json_t *value);

/* Prints "cannot WHAT: CAUSE", and for a damaged layer or a full disk the way out. Returns UKCTL_ERROR. */
enum ukctl_status ukctl_fail(const struct invocation *call, const char *what, int err);
