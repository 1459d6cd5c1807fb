"""What is kept on disk: versioned files, tables, the cache and the reader's state."""
