//! Tests of behaviour, as one program so that it is linked once.

mod answers;
mod classifying;
mod dialects;
mod explorer;
mod following;
mod gates;
mod journals;
mod manual;
mod reading;
mod recordings;
mod support;
mod transcripts;
mod triage;
