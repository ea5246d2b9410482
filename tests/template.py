"""Copies a folder of repositories to another path, as if they had been made there."""

import contextlib
import os
import shutil
import sqlite3


class Template:
    """Every mention of `folder` in its files is rewritten, so no copy leads back to it, whatever `init` stores."""

    def __init__(self, folder):
        self.folder = folder
        for database in folder.rglob("*.sqlite"):
            # A write-ahead log has checksums, which rewriting would break. Closing folds the log in.
            with contextlib.closing(sqlite3.connect(database)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, folder):
        old, new = os.fsencode(self.folder), os.fsencode(folder)
        assert len(old) == len(new), "only a path of the same length can be rewritten in a binary file"

        def copy(source, target):
            with open(source, "rb") as reader, open(target, "wb") as writer:
                writer.write(reader.read().replace(old, new))
            shutil.copystat(source, target)

        shutil.copytree(self.folder, folder, symlinks=True, copy_function=copy, dirs_exist_ok=True)
