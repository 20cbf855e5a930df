/* The connections that the relay carries, from the moment that their host's side exists. */
#pragma once

#include "netstack/relay/control.h"

/* Sets how many there may be, from how many descriptors the process may hold. */
void connections_limit(size_t descriptors);

/* A connection that is still being made counts towards that limit too. */
bool connection_reserve_room(void);
void connection_release_room(void);

/* Takes over the host's side, whatever it returns. Without a route, bytes pass unchecked. */
int connection_park(int fd, const struct route *route, uint64_t *ticket);

/* Takes over the guest's side. An unknown ticket is ignored. */
void connection_attach(uint64_t ticket, int far, size_t filler);
void connection_drop(uint64_t ticket);

/* Ends the loop once what guests wrote has gone out, or has stopped going. */
void connections_finish(void);
