"""What a checkout holds beyond plain files: filters, LFS, submodules, links and unfinished operations."""
