#!/boot/busybox sh
# The first process of the machine that `run` boots. It moves to a root on the disk, and runs pytest there.
set -eu
/boot/busybox mkdir -p /bin /proc /root /dev
/boot/busybox --install -s /bin
export PATH=/bin
mv /boot/lib /lib
mount -t proc none /proc
mount -t devtmpfs none /dev
depmod
modprobe -a virtio_pci virtio_blk 9pnet_virtio 9p crc32c_generic ext4

mount -t ext4 /dev/vda /root
cd /root
mkdir -p proc sys dev run root var/cache/debconf var/cache/apt var/lib/apt var/log
mkdir -m 1777 tmp var/tmp
for share in usr etc checkout build var/lib/dpkg; do
	mkdir -p $share
	mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 ${share##*/} $share
done
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
mount -t proc none proc
mount -t sysfs none sys
mount -t devtmpfs none dev
mkdir dev/pts dev/shm
mount -t devpts -o gid=5,mode=620 none dev/pts
mount -t tmpfs none dev/shm
ln -s /proc/self/fd dev/fd
ln -s /proc/self/fd/0 dev/stdin
ln -s /proc/self/fd/1 dev/stdout
ln -s /proc/self/fd/2 dev/stderr
ip link set lo up
cp /boot/arguments /boot/busybox root

# shellcheck disable=SC2016 # for the new shell
exec switch_root . /usr/bin/env -i PATH=/usr/bin:/usr/sbin HOME=/root LC_ALL=C.UTF-8 UKRUN_BUILD=/build \
	TEST_TIMEOUT=600 RACE_ROUNDS=200 /bin/sh -c '
	echo "Linux $(uname -r), Yama at $(cat /proc/sys/kernel/yama/ptrace_scope)"
	cd /checkout
	xargs -0 -a /root/arguments python3 -B -m pytest --color=no </dev/null
	echo "pytest ended with status $?"
	/root/busybox reboot -f'
