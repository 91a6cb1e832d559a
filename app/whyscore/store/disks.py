"""Whether a file is on a disk of this machine."""

from pathlib import Path

# SQLite's write-ahead log needs memory that all of a file's users share. A file system that is not
# listed is taken for a network's, which costs only speed.
_LOCAL = """apfs bcachefs btrfs ecryptfs exfat ext2 ext3 ext4 f2fs fat32 hfs jfs msdos ntfs ntfs3
    overlay ramfs refs tmpfs ufs vfat xfs zfs"""


def is_local(path: Path) -> bool:
    from psutil import disk_partitions

    holders = [disk for disk in disk_partitions(all=True) if path.is_relative_to(disk.mountpoint)]
    # Of several at one place, the last hides the others.
    disk = max(reversed(holders), key=lambda each: len(each.mountpoint), default=None)
    return bool(disk and disk.fstype.lower() in _LOCAL.split() and "remote" not in disk.opts)
