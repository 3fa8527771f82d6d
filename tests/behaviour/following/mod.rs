//! Following files, folders and pipes.

mod rotation;
