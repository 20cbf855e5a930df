/* The requests of mq_notify(), one for a queue at most. All of this is for use inside a transaction. */
#pragma once

#include "ipc/object.h"

/* `notice` is NULL to cancel the caller's. */
long notice_request(const struct ipc_caller *caller, const struct object *queue, int fd,
		    const struct ipc_notice *notice);

/* A message has come to an empty queue. */
void notice_give(const struct ipc_caller *sender, const struct object *queue);

/* Drops the request if its descriptor has been closed. */
void notice_check(const struct object *queue);

/* Sends the cookies that are due to this run's sockets, which no other run can reach. */
void notices_send_cookies(void);
