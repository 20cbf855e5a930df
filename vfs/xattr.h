/*
 * Extended attributes. Guests have the "user." ones only, as on a file system without access control lists or
 * labels. The layer keeps its own in the database.
 */
#pragma once

#include "vfs/node.h"

/* Copies those of the host file that `fd`, which may be O_PATH, is open on. */
int xattr_import(const struct inode *inode, int fd);
int xattr_import_directory(struct node *directory);
