# The Debian packages that each job needs, as PACKAGE=PROOF. The proof is a header, a command or an absolute
# path. Asking for it, and not for the package, accepts a tool from another source: some builds of Node.js
# bring their own npm and conflict with Debian's.

PACKAGES_build := gcc=cc libc6-dev=stdio.h binutils=ar libseccomp-dev=seccomp.h libelf-dev=libelf.h \
	libsqlite3-dev=sqlite3.h uthash-dev=uthash.h libgit2-dev=git2.h libevent-dev=event2/event.h \
	libssl-dev=openssl/ssl.h node-llhttp=/usr/share/llhttp/llhttp.c libjansson-dev=jansson.h

PACKAGES_demo := $(PACKAGES_build)

# Tests and benchmarks run with only the system's directories on PATH, since a toolchain in root's home is
# closed to the unprivileged user.
TOOLCHAIN_PACKAGES := $(PACKAGES_build) git=/usr/bin/git python3=/usr/bin/python3 nodejs=/usr/bin/node \
	npm=/usr/bin/npm

PACKAGES_test := $(TOOLCHAIN_PACKAGES) strace=/usr/bin/strace libcmocka-dev=/usr/include/cmocka.h \
	python3-pytest=/usr/lib/python3/dist-packages/pytest \
	python3-pytest-xdist=/usr/lib/python3/dist-packages/xdist \
	python3-venv=/usr/lib/python3*/ensurepip golang-go=/usr/bin/go cargo=/usr/bin/cargo rustc=/usr/bin/rustc \
	default-jdk-headless=/usr/bin/javac sqlite3=/usr/bin/sqlite3 vim=/usr/bin/vim procps=/usr/bin/pgrep \
	redis-server=/usr/bin/redis-server nginx=/usr/sbin/nginx curl=/usr/bin/curl openssl=/usr/bin/openssl \
	python3-pip=/usr/bin/pip3 iproute2=/bin/ss

PACKAGES_lint := $(PACKAGES_build) libcmocka-dev=/usr/include/cmocka.h clang-format=clang-format \
	clang-tidy=clang-tidy shellcheck=shellcheck flake8=/usr/bin/flake8 mypy=/usr/bin/mypy

PACKAGES_bench := $(TOOLCHAIN_PACKAGES) time=/usr/bin/time g++=/usr/include/c++ bubblewrap=/usr/bin/bwrap proot=/usr/bin/proot

PACKAGE_TOOL = CC='$(CC) $(CPPFLAGS)' mk/packages.sh
quoted = $(patsubst %,'%',$(sort $1))

# `make packages-JOB` installs what JOB lacks. A job has it as its only prerequisite and does its work in a
# second make, so that nothing is compiled before the packages are there, even with -j.
PACKAGE_JOBS := $(addprefix packages-,build demo test lint bench)
.PHONY: $(PACKAGE_JOBS)
$(PACKAGE_JOBS): packages-%:
	@$(PACKAGE_TOOL) install $(call quoted,$(PACKAGES_$*))

# Options for that second make: every CPU, unless the user chose a number.
SECOND_MAKE = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

# A plain build installs nothing, but names what is missing before the compiler trips over it.
ifneq ($(filter all install,$(or $(MAKECMDGOALS),all)),)
MISSING_PACKAGES := $(shell $(PACKAGE_TOOL) missing $(call quoted,$(PACKAGES_build)))
ifneq ($(MISSING_PACKAGES),)
$(error missing packages: $(MISSING_PACKAGES). On Debian, `make packages-build` installs them)
endif
endif
