#include "netstack/relay/confine.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <openssl/x509.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/confinement.h"
#include "base/message.h"
#include "base/resolve.h"
#include "base/strings.h"
#include "generated/relay_filter.inc"
#include "netstack/relay/control.h"

#define RESOLVER_SETTINGS "/etc/resolv.conf"

static const char *const lookup_files[] = {
	RESOLVER_SETTINGS, "/etc/nsswitch.conf", "/etc/hosts",
	"/etc/host.conf",  "/etc/gai.conf",      "/etc/ld.so.cache",
};

/* Where the daemons listen that glibc and its modules ask for names. */
static const char *const lookup_daemons[] = {
	"/var/run/nscd",
	"/run/systemd/resolve",
	"/run/avahi-daemon",
	"/var/lib/sss/pipes",
};

static const char *const kept_variables[] = {
	"SSL_CERT_*", "OPENSSL_*", "RES_OPTIONS", "RESOLV_*", "LOCALDOMAIN", NULL,
};

/* What cannot be opened now stays closed. */
static int grant_at(int ruleset, int directory, const char *path, enum grant grant)
{
	AUTO_CLOSE int fd = openat(directory, path, O_PATH | O_CLOEXEC);

	return fd < 0 ? 0 : ruleset_grant(ruleset, fd, grant);
}

static int grant_path(int ruleset, const char *path, enum grant grant)
{
	return grant_at(ruleset, AT_FDCWD, path, grant);
}

static int grant_directory_of(int ruleset, const char *path, enum grant grant)
{
	AUTO_FREE char *real = path_resolve_on_host(path);
	AUTO_FREE char *directory = path_parent(real);

	return grant_path(ruleset, directory, grant);
}

/*
 * A rule follows a file, and a change of network replaces the resolver's, so its directory is granted too.
 * That may be /etc, which for root holds the host's keys.
 */
static int grant_resolver_directory(int ruleset)
{
	AUTO_FREE char *real = path_resolve_on_host(RESOLVER_SETTINGS);

	if (geteuid() == 0 && strcmp(real, RESOLVER_SETTINGS) == 0)
		return 0;
	return grant_directory_of(ruleset, real, GRANT_READ);
}

static int grant_lookups(int ruleset)
{
	Dl_info libc;
	int err = grant_resolver_directory(ruleset);

	/* The modules lie beside libc. */
	if (!err && dladdr(gnu_get_libc_version(), &libc))
		err = grant_directory_of(ruleset, libc.dli_fname, GRANT_READ);
	for (size_t i = 0; !err && i < ARRAY_SIZE(lookup_files); i++)
		err = grant_path(ruleset, lookup_files[i], GRANT_READ);
	for (size_t i = 0; !err && i < ARRAY_SIZE(lookup_daemons); i++)
		err = grant_path(ruleset, lookup_daemons[i], GRANT_CONNECT);
	return err;
}

/* OpenSSL opens only names of the form HASH.NUMBER. They are links, to files that may be anywhere. */
static int grant_hashed_certificates(int ruleset, const char *path)
{
	DIR *directory = opendir(path);
	int err = 0;

	if (!directory)
		return 0;
	for (const struct dirent *entry; !err && (entry = readdir(directory));) {
		size_t digits = strspn(entry->d_name, "0123456789abcdef");

		if (digits == 2 * sizeof(uint32_t) && entry->d_name[digits] == '.')
			err = grant_at(ruleset, dirfd(directory), entry->d_name, GRANT_READ);
	}
	closedir(directory);
	return err;
}

static int grant_certificates(int ruleset)
{
	AUTO_FREE char *directories =
		string_copy(getenv(X509_get_default_cert_dir_env()) ?: X509_get_default_cert_dir());
	int err =
		grant_path(ruleset, getenv(X509_get_default_cert_file_env()) ?: X509_get_default_cert_file(),
			   GRANT_READ);

	for (char *rest = directories; !err && rest;)
		err = grant_hashed_certificates(ruleset, strsep(&rest, ":"));
	return err;
}

/* A server that starts later, or again, makes a new socket, and perhaps its directory too. */
static int grant_socket(int ruleset, const char *path)
{
	AUTO_FREE char *directory = path_parent(path);

	while (directory[1] && access(directory, F_OK) < 0) {
		AUTO_FREE char *missing = directory;

		directory = path_parent(missing);
	}
	return grant_path(ruleset, directory, GRANT_CONNECT);
}

static int restrict_files(void)
{
	AUTO_CLOSE int ruleset = ruleset_create(LEEWAY_TCP);
	int err = ruleset < 0 ? ruleset : grant_lookups(ruleset);

	if (!err && network_needs_authority(&relay.network))
		err = grant_certificates(ruleset);
	for (const struct network_rule *rule = NULL;
	     !err && (rule = network_next(&relay.network, NETWORK_ALLOW_SOCKET, rule));)
		err = grant_socket(ruleset, rule->path);
	return err ? err : ruleset_enforce(ruleset);
}

int confine_relay(void)
{
	int err = confinement_begin();

	if (err)
		return err;
	confinement_forget_variables(kept_variables);
	err = restrict_files();
	if (err)
		return ruleset_report(err);
	err = confinement_install_filter(relay_program, ARRAY_SIZE(relay_program), 0);
	if (err)
		message("cannot install the relay's seccomp filter: %s; in a container, allow that call",
			strerror(-err));
	return err;
}
