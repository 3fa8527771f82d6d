//! Signs that a query asks for what the input cannot have, as after a typing mistake.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::answer::asked::AskedCall;
use crate::answer::{Disclosure, Filter, WholeTurn, brief};
use crate::base::privacy;
use crate::base::text::closest;
use crate::engine::Snapshot;
use crate::ingest::source::Store;

/// So many conversations are looked into for a message.
const SAMPLE: usize = 50;

/// What the spans of an input tell at all. It is looked for when a query first needs it.
pub struct Captured<'s> {
    snapshot: &'s Snapshot,
    calls: OnceCell<SeenCalls>,
}

#[derive(Default)]
struct SeenCalls {
    tools: BTreeSet<&'static str>,
    have_arguments: bool,
}

impl<'s> Captured<'s> {
    pub fn new(snapshot: &'s Snapshot) -> Self {
        Self {
            snapshot,
            calls: OnceCell::new(),
        }
    }

    pub fn warnings_about(&self, filter: &Filter) -> Vec<String> {
        let mut warnings = Vec::new();
        for (name, is_whole) in filter.tool_names() {
            warnings.extend(self.warning_about_tool(&name, is_whole));
        }
        for absent in filter.absent_from(self.snapshot) {
            warnings.push(format!("{absent} never occurs"));
        }
        if filter.needs_problems() && !self.has_content() {
            warnings.push(
                "no message or argument was captured, so some problems cannot be found".into(),
            );
        }
        if filter.searches_text() && !self.has_content() {
            warnings.push(
                "no message or argument was captured, so words are found only in names".into(),
            );
        }
        warnings
    }

    fn warning_about_tool(&self, name: &str, is_whole: bool) -> Option<String> {
        let tools = &self.calls().tools;
        let wanted = name.to_lowercase();
        let mut containing = tools
            .iter()
            .copied()
            .filter(|tool| tool.to_lowercase().contains(&wanted));
        if containing
            .clone()
            .any(|tool| !is_whole || tool.to_lowercase() == wanted)
        {
            return None;
        }
        let all = || tools.iter().copied();
        let nearest = containing
            .next()
            .or_else(|| closest(name, all()))
            .or_else(|| all().min_by_key(|tool| strsim::damerau_levenshtein(name, tool)));
        Some(match nearest.map(privacy::name) {
            Some(nearest) => format!("the tool `{name}` never occurs; the nearest is `{nearest}`"),
            None => format!("the tool `{name}` never occurs, nor does any other"),
        })
    }

    fn has_content(&self) -> bool {
        let mut sample = self.snapshot.newest_first().take(SAMPLE);
        sample.any(|conversation| brief::question(conversation, &self.snapshot.store).is_some())
            || self.calls().have_arguments
    }

    fn calls(&self) -> &SeenCalls {
        self.calls.get_or_init(|| {
            let store = &self.snapshot.store;
            let turns = WholeTurn::all_in(self.snapshot).into_par_iter();
            turns
                .fold(SeenCalls::default, |calls, turn| {
                    calls.with_turn(turn, store)
                })
                .reduce(SeenCalls::default, SeenCalls::joined)
        })
    }
}

impl SeenCalls {
    fn with_turn(mut self, turn: WholeTurn, store: &Store) -> Self {
        for part in turn.parts() {
            // The store counts a record that is gone, and that fails the command.
            let asked = AskedCall::all_in(part, store).unwrap_or_default();
            self.tools
                .extend(asked.iter().map(|call| call.tool.as_str()));
        }
        for call in turn.calls(Disclosure::WithContent) {
            self.tools.extend(call.tool);
            self.have_arguments |= call.spans.is_some_and(|spans| spans.arguments != 0);
        }
        self
    }

    fn joined(mut self, other: Self) -> Self {
        self.tools.extend(other.tools);
        self.have_arguments |= other.have_arguments;
        self
    }
}
