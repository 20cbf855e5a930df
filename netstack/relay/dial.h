/*
 * Makes the host's side of a connection: judges the request, finds the addresses, judges each, and tries
 * them in turn. Each function sends the request's result, at once or later.
 */
#pragma once

#include "netstack/relay_channel.h"

void dial_resolve(const struct relay_message *request, const char *name);

/* With an empty name, to the request's address. */
void dial_connect(const struct relay_message *request, const char *name);

void dial_socket(const struct relay_message *request, const char *path);
