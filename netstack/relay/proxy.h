/* The HTTP proxy that ukrun's own https_proxy and no_proxy describe. */
#pragma once

#include "base/buffer.h"
#include "policy/destination.h"

/* On failure it has printed the cause and the way out. */
int proxy_configure(void);

/* The proxy through which to reach `peer`, or NULL to go there directly. */
const struct peer *proxy_for(const struct peer *peer);

int proxy_send_request(int fd, const struct peer *peer);

/* Reads on, but never past the reply. Returns 0 once the tunnel is open, -EAGAIN, or why it is not. */
int proxy_read_reply(int fd, const struct peer *peer, struct buffer *reply);
