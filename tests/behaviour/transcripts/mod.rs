//! Messages, transcripts and what `show` writes.
