#!/bin/sh
# usage: packages.sh missing|install PACKAGE=PROOF...
# Prints, or installs, each Debian package whose proof is absent. The lists are in packages.mk.
set -eu

present() {
	# shellcheck disable=SC2086 # CC may be several words, and a path may be a glob
	case $1 in
	/*) ls -d $1 ;;
	*.py) ${PYTHON:-/usr/bin/python3} -c "import ${1%.py}" ;;
	*.h) echo "#if !__has_include(<$1>)
#error
#endif" | ${CC:-cc} -E -x c - ;;
	*) command -v "$1" ;;
	esac >/dev/null 2>&1
}

missing() {
	for entry in "$@"; do
		present "${entry#*=}" || echo "${entry%%=*}"
	done
}

fail() {
	echo "$*" >&2
	exit 1
}

apt_get() {
	set -- env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@"
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_missing() {
	packages=$(missing "$@" | xargs)
	[ -n "$packages" ] || return 0
	command -v apt-get >/dev/null || fail "install this system's equivalents of Debian's $packages"
	[ "$(id -u)" = 0 ] || command -v sudo >/dev/null || fail "as root, run: apt-get install $packages"

	echo "installing $packages"
	# One unreachable source fails the update, though the others may have all that we need.
	apt_get update || echo "apt-get update failed; trying the package lists at hand" >&2
	# shellcheck disable=SC2086 # one word for each package
	apt_get install -y --no-install-recommends --no-remove $packages
}

action=${1-}
case $action in
missing) shift && missing "$@" ;;
install) shift && install_missing "$@" ;;
*) fail "usage: $0 missing|install PACKAGE=PROOF..." ;;
esac
