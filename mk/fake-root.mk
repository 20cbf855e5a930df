# What the tests of --fake-root and --rootfs run.
PACKAGES_test += adduser=/usr/sbin/adduser busybox-static=/usr/share/doc/busybox-static
