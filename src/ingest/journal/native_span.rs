//! Takes note of the programs' own spans, which a log may tell again or leave out.

use super::entry::{CallEntry, Header, JournalTokens, RequestEntry, RequestPurpose};
use super::excerpt::{Excerpt, ExcerptForm};
use super::thread::{JournalRequest, JournalSource};
use super::{Journal, Program};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::ingest::format::TraceId;
use crate::ingest::source::Locator;

/// What the journal needs to know of a span.
pub struct NativeSpan {
    pub program: Program,
    pub trace: TraceId,
    pub locator: Locator,
    pub conversation: Option<Name>,
    pub start: Nanos,
    pub end: Nanos,
    pub work: NativeWork,
}

pub enum NativeWork {
    Request {
        model: Option<Name>,
        tokens: JournalTokens,
    },
    Call {
        id: Box<str>,
    },
    Other,
}

impl Journal {
    /// Each trace is one turn, in one thread for all of a program's spans.
    pub fn add_native_span(&mut self, span: NativeSpan) {
        let header = Header::new(Name::new(span.program.service()), None);
        let thread = self.enter_thread(span.program, JournalSource::Spans, &header);
        let id = self.enter_turn(
            thread,
            digest(span.trace),
            span.locator.segment(),
            span.start,
        );
        self.changed.insert(id);
        self.ties
            .named
            .entry(id)
            .or_default()
            .extend(span.conversation);
        let turn = &mut self[id];
        turn.own_trace = Some(span.trace);
        turn.start = turn.start.min(span.start);
        turn.note_step(span.end);
        match span.work {
            NativeWork::Request { model, tokens } => {
                // A span that is sent again, or that wraps another, has the same counts.
                let key = digest((span.trace, tokens.input, tokens.output));
                if self.request_in(thread, key).is_some() {
                    return;
                }
                let mut exchange = JournalRequest::new(RequestEntry {
                    key,
                    model,
                    start: span.start,
                    tokens,
                    purpose: RequestPurpose::Errand,
                    ..RequestEntry::default()
                });
                exchange.end = span.end;
                self[id].exchanges.push(exchange);
                self.claim_request(id, self[id].exchanges.len() as u32 - 1);
            }
            NativeWork::Call { id } if span.program == Program::ClaudeCode => {
                let call = CallEntry {
                    id: Some(id),
                    result: Some(Excerpt {
                        locator: span.locator,
                        form: ExcerptForm::ClaudeCodeToolSpan,
                    }),
                    ..CallEntry::default()
                };
                turn.calls.push((None, call));
            }
            NativeWork::Call { .. } | NativeWork::Other => {}
        }
    }
}
