//! What `show` writes.
