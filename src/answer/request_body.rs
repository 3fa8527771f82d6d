//! A model request as the body that its provider takes.
