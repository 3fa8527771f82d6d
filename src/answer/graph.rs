//! Who called whom: agents, the agents that they hand off to, their tools and their models.
//!
//! Each of those is a *party*, and *traffic* is what one party asked of another.

use std::ops::AddAssign;
use std::sync::Arc;

use foldhash::HashMap;
use petgraph::graphmap::DiGraphMap;
use rayon::prelude::*;

use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::trace::{Anchor, NodeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Party {
    User,
    /// An agent whose span is missing from the input.
    LostAgent,
    /// Whatever ran the work of a turn that has no agent span.
    NoAgent,
    Agent(&'static str),
    Tool(&'static str),
    Model(&'static str),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub calls: u64,
    pub failures: u64,
    /// How many of the calls were handoffs.
    pub handoffs: u64,
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, more: Self) {
        self.calls += more.calls;
        self.failures += more.failures;
        self.handoffs += more.handoffs;
    }
}

pub type Graph = DiGraphMap<Party, Traffic, foldhash::fast::RandomState>;

pub fn of(turns: &[&Arc<Turn>]) -> Graph {
    turns
        .par_iter()
        .with_min_len(256)
        .fold(Graph::default, |mut graph, turn| {
            add_turn(&mut graph, turn);
            graph
        })
        .reduce(Graph::default, |mut whole, part| {
            for (from, to, traffic) in part.all_edges() {
                add(&mut whole, from, to, *traffic);
            }
            whole
        })
}

fn add(graph: &mut Graph, from: Party, to: Party, more: Traffic) {
    if let Some(traffic) = graph.edge_weight_mut(from, to) {
        *traffic += more;
    } else {
        graph.add_edge(from, to, more);
    }
}

fn add_turn(graph: &mut Graph, turn: &Turn) {
    let top = match turn.anchor {
        Anchor::Agent | Anchor::Nothing => Party::User,
        Anchor::Root => Party::NoAgent,
        Anchor::LostAgent => Party::LostAgent,
    };
    if top != Party::User {
        let one_call = Traffic {
            calls: 1,
            ..Traffic::default()
        };
        add(graph, Party::User, top, one_call);
    }
    let analysis = turn.analysis();
    let mut latest_agent_under = HashMap::default();
    for site in analysis.members(turn.index) {
        if !site.is_request && site.call.is_none() && site.kind != Kind::Agent {
            continue;
        }
        let mut giver = None;
        if site.kind == Kind::Agent
            && let Some(before) = latest_agent_under.insert(site.parent, site)
            && is_handoff(before, site)
        {
            giver = Some(before);
        }
        let is_retry = site.call.is_some() && site.opened_call().is_none();
        let traffic = Traffic {
            calls: u64::from(!is_retry),
            failures: site.is_failure().into(),
            handoffs: giver.is_some().into(),
        };
        let from = giver.or(caller_of(site)).map_or(top, party_of);
        add(graph, from, party_of(site), traffic);
    }
}

fn party_of(site: NodeRef<'_>) -> Party {
    match site.kind {
        Kind::Agent => Party::Agent(site.shape.label()),
        Kind::Tool => {
            let attempt = site.analysis.site(site.twin_of.unwrap_or(site.id));
            Party::Tool(attempt.shape.label())
        }
        _ => Party::Model(site.shape.label()),
    }
}

/// A call is its agent's. Anything else belongs to the nearest agent or tool above it.
fn caller_of<'a>(site: NodeRef<'a>) -> Option<NodeRef<'a>> {
    if site.call.is_some() {
        return Some(site.analysis.site(site.agent?));
    }
    let work_above = |below: &NodeRef<'a>| Some(site.analysis.site(below.host?));
    std::iter::successors(work_above(&site), work_above).find(|above| !above.kind.is_model())
}

/// Whether an agent took over from another under the same parent. The agents that a tool runs are the tool's.
fn is_handoff(before: NodeRef<'_>, agent: NodeRef<'_>) -> bool {
    party_of(before) != party_of(agent)
        && before.end <= agent.end
        && caller_of(agent).is_none_or(|caller| caller.kind == Kind::Agent)
}
