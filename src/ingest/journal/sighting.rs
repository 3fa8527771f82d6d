//! Takes note of the programs' own spans, which a log may tell again or leave out.

use super::entry::{Call, Header, Purpose, Request, Tokens};
use super::excerpt::{Excerpt, Form};
use super::thread::{Exchange, Source};
use super::{Journal, Program};
use crate::base::intern::Name;
use crate::base::{Nanos, digest};
use crate::ingest::format::TraceId;
use crate::ingest::source::Locator;

/// What the journal needs to know of a span.
pub struct Sighting {
    pub program: Program,
    pub trace: TraceId,
    pub locator: Locator,
    pub conversation: Option<Name>,
    pub start: Nanos,
    pub end: Nanos,
    pub work: Work,
}

pub enum Work {
    Request { model: Option<Name>, tokens: Tokens },
    Call { id: Box<str> },
    Other,
}

impl Journal {
    /// Each trace is one turn, in one thread for all of a program's spans.
    pub fn add_sighting(&mut self, span: Sighting) {
        let header = Header::new(Name::new(span.program.service()), None);
        let thread = self.enter_thread(span.program, Source::Spans, &header);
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
            Work::Request { model, tokens } => {
                // A span that is sent again, or that wraps another, has the same counts.
                let key = digest((span.trace, tokens.input, tokens.output));
                if self.request_in(thread, key).is_some() {
                    return;
                }
                let mut exchange = Exchange::new(Request {
                    key,
                    model,
                    start: span.start,
                    tokens,
                    purpose: Purpose::Errand,
                    ..Request::default()
                });
                exchange.end = span.end;
                self[id].exchanges.push(exchange);
                self.claim_request(id, self[id].exchanges.len() as u32 - 1);
            }
            Work::Call { id } if span.program == Program::ClaudeCode => {
                let call = Call {
                    id: Some(id),
                    result: Some(Excerpt {
                        locator: span.locator,
                        form: Form::ClaudeCodeToolSpan,
                    }),
                    ..Call::default()
                };
                turn.calls.push((None, call));
            }
            Work::Call { .. } | Work::Other => {}
        }
    }
}
