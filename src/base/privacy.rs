//! What may stand in an output that promises no content.
