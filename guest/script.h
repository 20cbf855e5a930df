/* The "#!" line of a script, read by the rules of Linux's fs/binfmt_script.c. */
#pragma once

enum {
	SCRIPT_HEAD_SIZE = 256
};

struct script_line {
	const char *interpreter;
	const char *argument; /* NULL if there is none */
};

/*
 * `head` is the start of a file, padded with zeros. It is cut into the strings that `line` points to.
 * -ENOEXEC: it is no script, or its interpreter's name is missing or does not fit.
 */
int script_parse(char head[SCRIPT_HEAD_SIZE], struct script_line *line);
