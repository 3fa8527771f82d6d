//! What changed in each agent's *setup*: its system prompt and its tools.
//!
//! Both are read from a sample of requests. A line that most of them do not share, such as the time, *varies*. That
//! its digits differ between the sides is no change.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value as Json;
use similar::{Algorithm, DiffTag};

use super::Sides;
use crate::answer::content::Content;
use crate::answer::place::Place;
use crate::answer::prompt::{Line, Request, ToolChanges, system_prompt};
use crate::answer::{Disclosure, agent_of};
use crate::base::privacy;
use crate::engine::Snapshot;

/// So many turns of each side are looked at.
const SAMPLED_TURNS: usize = 256;
/// So many requests of each agent are read.
const SAMPLED_REQUESTS: usize = 16;
/// A longer prompt is compared up to here.
const MOST_LINES: usize = 5000;

#[derive(Clone, Debug, Serialize)]
pub struct SetupChange {
    /// As B calls it.
    pub agent: Option<&'static str>,
    pub system_prompt: Vec<ChangedLine>,
    pub tools: Option<ToolChanges>,
}

/// A line that only one side has, or that took the place of the other's.
#[derive(Clone, Debug, Serialize)]
pub struct ChangedLine {
    #[serde(flatten)]
    pub lines: Sides<Option<LineExcerpt>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LineExcerpt {
    /// Of the line, counted from 1.
    pub number: usize,
    /// The part around the change; `None` without content.
    pub text: Option<String>,
    /// Whether the line differs from request to request.
    pub varies: bool,
}

/// What a sample of one agent's requests have.
#[derive(Default)]
struct Setup {
    prompts: Vec<String>,
    tools: Vec<Json>,
}

#[derive(Clone, Copy)]
struct PromptLine<'p> {
    number: usize,
    text: &'p str,
    varies: bool,
}

type Agent = Option<&'static str>;

pub fn changes(snapshots: Sides<&Snapshot>, disclosure: Disclosure) -> Vec<SetupChange> {
    let setups = snapshots.par_map(setups_of);
    let is_one_each = setups.a.len() == 1 && setups.b.len() == 1;
    let mut changes = Vec::new();
    for (agent, b) in &setups.b {
        let a = if is_one_each {
            setups.a.values().next()
        } else {
            setups.a.get(agent)
        };
        let Some(a) = a else {
            continue;
        };
        let change = SetupChange {
            agent: *agent,
            system_prompt: changed_lines(Sides { a, b }.map(Setup::lines)),
            tools: a
                .usual_tools()
                .zip(b.usual_tools())
                .and_then(|(a, b)| ToolChanges::between(a, b)),
        };
        if !change.system_prompt.is_empty() || change.tools.is_some() {
            changes.push(change.disclosed(disclosure));
        }
    }
    changes
}

fn setups_of(snapshot: &Snapshot) -> BTreeMap<Agent, Setup> {
    let read = |(agent, places): (Agent, Vec<Place>)| {
        let mut setup = Setup::default();
        for place in places
            .iter()
            .step_by(places.len().div_ceil(SAMPLED_REQUESTS))
        {
            // The store counts a record that is gone, and that fails the command.
            setup.add(
                place
                    .look(|node| Content::of(node, &snapshot.store))
                    .unwrap_or_default(),
            );
        }
        (agent, setup)
    };
    first_requests(snapshot).into_par_iter().map(read).collect()
}

/// Each agent's first two requests in some turns from all over the input. Those have the shortest histories, and
/// show what varies within a turn.
fn first_requests(snapshot: &Snapshot) -> BTreeMap<Agent, Vec<Place>> {
    let conversations = snapshot.oldest_first();
    let turns = conversations.iter().flat_map(|each| &each.turns);
    let stride = (snapshot.tally.turns as usize)
        .div_ceil(SAMPLED_TURNS)
        .max(1);
    let mut places: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for turn in turns.step_by(stride) {
        let mut seen: HashMap<Agent, usize> = HashMap::default();
        for Request { place, .. } in Request::all_of(turn) {
            let agent = place.look(agent_of);
            let earlier = seen.entry(agent).or_default();
            if *earlier < 2 {
                places.entry(agent).or_default().push(place);
            }
            *earlier += 1;
        }
    }
    places
}

impl Setup {
    fn add(&mut self, content: Content) {
        let prompt = system_prompt(&content);
        if !prompt.is_empty() {
            self.prompts.push(prompt);
        }
        if content.definitions.is_array() {
            self.tools.push(content.definitions);
        }
    }

    fn usual_tools(&self) -> Option<&Json> {
        commonest(&self.tools)
    }

    /// Those of its commonest prompt; none if no prompt was captured.
    fn lines(&self) -> Vec<PromptLine<'_>> {
        let lines_of_each: Vec<HashSet<_>> = self
            .prompts
            .iter()
            .map(|prompt| prompt.lines().collect())
            .collect();
        let line = |(number, text)| {
            let sharing = lines_of_each.iter().filter(|lines| lines.contains(text));
            PromptLine {
                number,
                text,
                varies: 2 * sharing.count() <= self.prompts.len(),
            }
        };
        let usual = commonest(&self.prompts).map_or("", String::as_str);
        (1..=MOST_LINES).zip(usual.lines()).map(line).collect()
    }
}

/// The first, if several are as common.
fn commonest<T: PartialEq>(items: &[T]) -> Option<&T> {
    let count = |item: &&T| items.iter().filter(|other| other == item).count();
    items.iter().rev().max_by_key(count)
}

fn changed_lines(lines: Sides<Vec<PromptLine<'_>>>) -> Vec<ChangedLine> {
    let mut changed = Vec::new();
    // A prompt that was not captured is no change.
    if lines.a.is_empty() || lines.b.is_empty() {
        return changed;
    }
    let texts = lines
        .as_ref()
        .map(|lines| lines.iter().map(|line| line.text).collect::<Vec<_>>());
    for operation in similar::capture_diff_slices(Algorithm::Patience, &texts.a, &texts.b) {
        if operation.tag() == DiffTag::Equal {
            continue;
        }
        let a = &lines.a[operation.old_range()];
        let b = &lines.b[operation.new_range()];
        let a_only = a.iter().filter(|line| !line.varies_among(b)).copied();
        let b_only = b.iter().filter(|line| !line.varies_among(a)).copied();
        let (a, b): (Vec<_>, Vec<_>) = (a_only.collect(), b_only.collect());
        for at in 0..a.len().max(b.len()) {
            changed.push(ChangedLine::of(Sides {
                a: a.get(at),
                b: b.get(at),
            }));
        }
    }
    changed
}

impl PromptLine<'_> {
    /// Whether it varies, and one of the other side's lines does so too and differs only in its digits.
    fn varies_among(&self, others: &[Self]) -> bool {
        let is_alike =
            |other: &Self| other.varies && other.without_digits().eq(self.without_digits());
        self.varies && others.iter().any(is_alike)
    }

    fn without_digits(&self) -> impl Iterator<Item = char> {
        self.text.chars().filter(|sign| !sign.is_ascii_digit())
    }
}

impl ChangedLine {
    fn of(lines: Sides<Option<&PromptLine<'_>>>) -> Self {
        let whole = lines.map(|line| line.map_or("", |line| line.text));
        let excerpts = Line::between(whole.a, whole.b).map(|line| Sides {
            a: line.before,
            b: line.after,
        });
        let lines = lines.zip(excerpts.unwrap_or_default()).map(|(line, text)| {
            let PromptLine { number, varies, .. } = *line?;
            Some(LineExcerpt {
                number,
                text: Some(text),
                varies,
            })
        });
        Self { lines }
    }
}

impl SetupChange {
    fn disclosed(mut self, disclosure: Disclosure) -> Self {
        self.agent = self.agent.map(|agent| disclosure.name(agent));
        if let Some(tools) = &mut self.tools {
            for name in [&mut tools.added, &mut tools.removed, &mut tools.changed]
                .into_iter()
                .flatten()
            {
                disclosure.reduce(name, privacy::name);
            }
        }
        if !disclosure.has_content() {
            for ChangedLine { lines } in &mut self.system_prompt {
                for excerpt in lines.a.iter_mut().chain(&mut lines.b) {
                    excerpt.text = None;
                }
            }
        }
        self
    }
}
