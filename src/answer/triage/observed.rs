//! The little that triage keeps of a turn, once it has read it.

use std::sync::Arc;

use super::Thresholds;
use super::executions::{self, Execution};
use super::model_failure::Refusal;
use super::output_retry::RejectedOutput;
use crate::answer::content::Content;
use crate::answer::place::Place;
use crate::answer::prompt::{Request, Thread};
use crate::answer::scores::{self, Score};
use crate::base::Nanos;
use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::ingest::source::{Gone, Store};
use crate::trace::{Analysis, Anchor};

pub struct Observed {
    pub turn: Arc<Turn>,
    /// Its agent failed, or its last request did.
    pub has_failed: bool,
    /// These two are by their start.
    pub requests: Vec<Request>,
    pub calls: Vec<Execution>,
    pub refusals: Vec<Refusal>,
    pub rejections: Vec<RejectedOutput>,
    pub scores: Vec<(Place, Score)>,
    pub is_unread: bool,
}

impl Observed {
    pub fn of(turn: &Arc<Turn>, store: &Store, thresholds: &Thresholds) -> Self {
        let (analysis, requests) = (turn.analysis(), Request::all_of(turn));
        let is_failed = |node| analysis.node(node).has_failed();
        let mut agents = analysis.members(turn.index);
        let has_failed = requests
            .last()
            .is_some_and(|last| is_failed(last.place.node))
            || agents.any(|span| {
                span.kind == Kind::Agent
                    && span.nearest_agent_or_tool.is_none()
                    && is_failed(span.id)
            });
        let mut observed = Self {
            turn: turn.clone(),
            has_failed,
            requests,
            calls: Vec::new(),
            refusals: Vec::new(),
            rejections: Vec::new(),
            scores: Vec::new(),
            is_unread: false,
        };
        observed.is_unread = observed.read(&analysis, store, thresholds).is_err();
        observed.calls.sort_by_key(|call| call.start);
        executions::excuse_mended_commands(&mut observed.calls);
        observed
    }

    fn read(
        &mut self,
        analysis: &Analysis,
        store: &Store,
        thresholds: &Thresholds,
    ) -> Result<(), Gone> {
        for (node, score) in scores::of_turn(&self.turn, store)? {
            self.scores.push((Place::new(&self.turn, node), score));
        }
        self.calls = executions::traced(&self.turn, analysis, store, thresholds)?;
        let mut call_starts: Vec<_> = self
            .calls
            .iter()
            .map(|call| (call.thread, call.start, call.place.node))
            .collect();
        call_starts.sort_unstable();
        let mut latest: foldhash::HashMap<Thread, &Request> = foldhash::HashMap::default();
        let mut has_messages = true;
        for request in &self.requests {
            let span = analysis.node(request.place.node);
            if span.is_failure() {
                self.refusals.push(Refusal::of(request, span, store)?);
                continue;
            }
            let before = latest.insert(request.thread, request);
            let calls_until = |time| {
                call_starts.partition_point(|call| (call.0, call.1) < (request.thread, time))
            };
            let traced = before.map_or(&[][..], |before| {
                &call_starts[calls_until(before.start)..calls_until(request.start)]
            });
            // Only where the traced calls do not explain a request can its messages tell anything new.
            let is_unexplained = match before {
                Some(before) => traced.len() < usize::from(before.class.calls_asked.max(1)),
                // With no agent span, each request may be a turn of its own.
                None => self.turn.anchor != Anchor::Agent,
            };
            if !is_unexplained || !has_messages {
                continue;
            }
            let content = Content::recent(span, store)?;
            has_messages = !content.input.is_empty();
            let has_span = |id: &str, tool: &str| {
                let mut calls = traced
                    .iter()
                    .filter_map(|call| analysis.node(call.2).tool_call());
                calls.any(|call| match analysis.call_id(call) {
                    Some(own) => own == id,
                    None => call.tool.as_str() == tool,
                })
            };
            match RejectedOutput::of(request, &content, has_span) {
                Some(rejection) => self.rejections.push(rejection),
                None if before.is_some() && traced.is_empty() => {
                    self.calls.extend(executions::untraced(request, &content))
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The requests of a thread that start at this time or later.
    pub fn requests_from(&self, thread: Thread, time: Nanos) -> impl Iterator<Item = &Request> {
        let first = self
            .requests
            .partition_point(|request| request.start < time);
        self.requests[first..]
            .iter()
            .filter(move |request| request.thread == thread)
    }
}
