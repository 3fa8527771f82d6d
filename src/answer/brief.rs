//! A tool call or a conversation in a few words, for a row of a list.
