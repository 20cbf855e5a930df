#!/bin/sh
# usage: new-git.sh DIRECTORY
# Installs conda-forge's git and git-lfs there, unless they are. Without them, the tests that need them skip.
set -eu

directory=${1:?usage: $0 DIRECTORY}
[ -x "$directory/bin/git" ] && [ -x "$directory/bin/git-lfs" ] && exit 0
command -v micromamba >/dev/null || exit 0
# The tests run them as another user too.
umask 022
micromamba create -q -y -p "$directory" -c conda-forge git git-lfs </dev/null ||
	echo "cannot install a current git in $directory, so its tests are skipped; NEW_GIT names another place" >&2
