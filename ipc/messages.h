/* The messages of both kinds of queue. All of this is for use inside a transaction. */
#pragma once

#include "ipc/object.h"

long mailbox_perform(const struct ipc_caller *caller, struct ipc_request *request, struct ipc_waiter *waiter);
long mailbox_attempt_send(struct object *mailbox, struct ipc_request *request);
long mailbox_attempt_receive(struct object *mailbox, struct ipc_request *request);

long queue_attempt_send(struct object *queue, struct ipc_request *request);
long queue_attempt_receive(struct object *queue, struct ipc_request *request);
