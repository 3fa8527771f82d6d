//! Tests of behaviour, as one program so that it is linked once.

mod answers;
mod cases;
mod classifying;
mod dialects;
mod explorer;
mod following;
mod gates;
mod journals;
mod manual;
mod reading;
mod support;
mod transcripts;
mod triage;
