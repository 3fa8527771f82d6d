//! The spans of requests and of tool calls.

use std::borrow::Cow;

use super::{COMPACTION, Drafter, OPERATION, Piece, not_before};
use crate::base::Nanos;
use crate::ingest::format::SpanId;
use crate::ingest::journal::draft::{Datum, Draft, DraftContent};
use crate::ingest::journal::entry::{CallEntry, Finish, RequestPurpose};
use crate::ingest::journal::thread::{JournalTurn, TurnId};
use crate::ingest::journal::{COMPACTION_NAME, Excerpt};

impl<'j> Drafter<'j> {
    pub(super) fn request(&mut self, id: TurnId, index: usize, agent: SpanId) -> Draft {
        let journal = self.journal;
        let exchange = &journal[id].exchanges[index];
        let request = &exchange.request;
        let name: Cow<'_, str> = match (request.purpose, request.model) {
            (RequestPurpose::Compaction, _) => COMPACTION_NAME.into(),
            (_, Some(model)) => format!("chat {model}").into(),
            (_, None) => "chat".into(),
        };
        let mut span = self.span(id, self.id(id, Piece::Request, index), agent, name);
        span.start = request.start.max(journal[id].start);
        let may_grow = index + 1 == journal[id].exchanges.len() && !journal[id].is_over();
        if !request.is_open || !may_grow {
            span.end = exchange.end.max(span.start);
        }
        span.text(OPERATION, "chat");
        let provider = request.provider.map(|provider| provider.as_str());
        if let Some(provider) = provider.or(journal.thread_of(id).program.provider()) {
            span.text("gen_ai.provider.name", provider);
        }
        span.name("gen_ai.request.model", request.model);
        span.name("gen_ai.response.service_tier", request.tier);
        if let Some(response) = &request.id {
            span.text("gen_ai.response.id", response.to_string());
        }
        match request.finish {
            Finish::Length => span.text("gen_ai.response.finish_reasons", "length"),
            _ if exchange.has_calls => span.text("gen_ai.response.finish_reasons", "tool_calls"),
            _ => {}
        }
        span.usage(request.tokens);
        if let Some(cost) = request.cost.filter(|cost| *cost > 0.0) {
            span.attributes
                .push(("gen_ai.usage.cost", Datum::Dollars(cost)));
        }
        if request.purpose == RequestPurpose::Compaction {
            span.flag(COMPACTION);
        }
        span.failure(request.failure);
        span.content
            .extend(exchange.said.iter().copied().map(DraftContent::Said));
        self.lacks_usage |= request.finish == Finish::Partial && !may_grow;
        self.count_copies(id, exchange);
        span
    }

    /// The calls of a set that the model itself made and saw, if content is wanted.
    fn visible(&self, turn: &'j JournalTurn, set: &[usize]) -> impl Iterator<Item = &'j CallEntry> {
        let set = if self.keeps_content { set } else { &[] };
        set.iter()
            .map(|index| &turn.calls[*index].1)
            .filter(|call| !call.is_nested)
    }

    pub(super) fn tool_calls(
        &self,
        turn: &'j JournalTurn,
        set: &[usize],
    ) -> impl Iterator<Item = DraftContent> {
        self.visible(turn, set).filter_map(|call| {
            Some(DraftContent::ToolCall {
                id: call.id.clone(),
                tool: call.tool?,
                arguments: call.arguments,
            })
        })
    }

    pub(super) fn tool_responses(
        &self,
        turn: &'j JournalTurn,
        set: &[usize],
    ) -> impl Iterator<Item = DraftContent> {
        self.visible(turn, set).filter_map(|call| {
            Some(DraftContent::ToolResponse {
                id: call.id.clone(),
                result: self.result_of(call)?,
            })
        })
    }

    fn result_of(&self, call: &CallEntry) -> Option<Excerpt> {
        call.result
            .or_else(|| self.lent_results.get(call.id.as_deref()?).copied())
    }

    /// Drafts a set of calls, none of which starts before `earliest`. Returns a time after all have started.
    pub(super) fn calls(
        &mut self,
        id: TurnId,
        agent: SpanId,
        set: &[usize],
        earliest: Nanos,
    ) -> Nanos {
        let calls = &self.journal[id].calls;
        let script = set.iter().find(|index| {
            let (_, call) = &calls[**index];
            !call.is_nested
                && call
                    .tool
                    .is_some_and(|tool| matches!(tool.as_str(), "exec" | "wait"))
        });
        let script_start = script.map_or(0, |index| calls[*index].1.start);
        let script = script.map(|index| self.id(id, Piece::Call, *index));
        let mut after = earliest;
        for &index in set {
            let (_, call) = &calls[index];
            let tool = call.tool.map_or("", |tool| tool.as_str());
            let (parent, parent_start) = match script {
                Some(script) if call.is_nested => (script, script_start),
                _ => (agent, 0),
            };
            let mut span = self.span(
                id,
                self.id(id, Piece::Call, index),
                parent,
                format!("execute_tool {tool}"),
            );
            span.start = call.start.max(earliest).max(parent_start);
            span.end = not_before(call.end, span.start);
            after = after.max(span.start.saturating_add(1));
            span.text(OPERATION, "execute_tool");
            span.text("gen_ai.tool.name", tool);
            if let Some(id) = &call.id {
                span.text("gen_ai.tool.call.id", id.to_string());
            }
            span.failure(call.failure);
            span.arguments_digest = call.arguments_digest;
            span.content
                .extend(call.arguments.map(DraftContent::Arguments));
            span.content
                .extend(self.result_of(call).map(DraftContent::Result));
            self.spans.push(span);
        }
        after
    }
}
