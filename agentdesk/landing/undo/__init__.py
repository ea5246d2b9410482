"""Taking a landing back: by `undo`, or by a revert that somebody else made."""
