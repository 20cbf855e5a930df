#!/bin/sh
# A shell for an agent that itself runs on the host. $PROJECT is writable for real, so that the commands and
# the agent's own edits meet the same files. It is not `--rw .`, since the agent chooses the directory.
exec ukrun --workspace "${PROJECT:?set it to the directory of the project}" --rw "$PROJECT" /bin/bash "$@"
