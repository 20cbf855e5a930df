"""Records a tree, to show afterwards that nothing in it has changed."""
import os
import stat
import zlib


def describe(name, directory):
    """The change time also covers what is not listed here, such as extended attributes."""
    status = os.lstat(name, dir_fd=directory)
    content = None
    if stat.S_ISLNK(status.st_mode):
        content = os.readlink(name, dir_fd=directory)
    elif stat.S_ISREG(status.st_mode) and os.access(name, os.R_OK, dir_fd=directory):
        with open(os.open(name, os.O_RDONLY, dir_fd=directory), "rb") as file:
            content = zlib.crc32(file.read(1 << 20))
    return (status.st_ino, status.st_mode, status.st_uid, status.st_gid, status.st_nlink, status.st_size,
            status.st_mtime_ns, status.st_ctime_ns, content)


def snapshot(top):
    """Walks on descriptors, since some trees are deeper than PATH_MAX."""
    return {
        os.path.join(path, name): describe(name, directory)
        for path, folders, files, directory in os.fwalk(top)
        for name in [".", *folders, *files]
    }


def differences(before, after):
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
