/* Vetting of ELF files, which are hostile. Only their headers are read, and nothing is mapped. */
#pragma once

#include <limits.h>

#include "guest/loader/protocol.h"

/* These fail with execve's errors. `interpreter` becomes the PT_INTERP path, or empty. */
int elf_vet_program(int fd, struct loader_image *image, char interpreter[PATH_MAX]);
int elf_vet_interpreter(int fd, struct loader_image *image);
