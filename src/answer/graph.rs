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

pub type AgentGraph = DiGraphMap<Party, Traffic, foldhash::fast::RandomState>;

pub fn of(turns: &[&Arc<Turn>]) -> AgentGraph {
    turns
        .par_iter()
        .with_min_len(256)
        .fold(AgentGraph::default, |mut graph, turn| {
            add_turn(&mut graph, turn);
            graph
        })
        .reduce(AgentGraph::default, |mut whole, part| {
            for (from, to, traffic) in part.all_edges() {
                add(&mut whole, from, to, *traffic);
            }
            whole
        })
}

fn add(graph: &mut AgentGraph, from: Party, to: Party, more: Traffic) {
    if let Some(traffic) = graph.edge_weight_mut(from, to) {
        *traffic += more;
    } else {
        graph.add_edge(from, to, more);
    }
}

fn add_turn(graph: &mut AgentGraph, turn: &Turn) {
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
    for node in analysis.members(turn.index) {
        if !node.is_request && node.call.is_none() && node.kind != Kind::Agent {
            continue;
        }
        let mut giver = None;
        if node.kind == Kind::Agent
            && let Some(before) = latest_agent_under.insert(node.parent, node)
            && is_handoff(before, node)
        {
            giver = Some(before);
        }
        let is_retry = node.call.is_some() && node.opened_call().is_none();
        let traffic = Traffic {
            calls: u64::from(!is_retry),
            failures: node.is_failure().into(),
            handoffs: giver.is_some().into(),
        };
        let from = giver.or(caller_of(node)).map_or(top, party_of);
        add(graph, from, party_of(node), traffic);
    }
}

fn party_of(node: NodeRef<'_>) -> Party {
    match node.kind {
        Kind::Agent => Party::Agent(node.class.label()),
        Kind::Tool => {
            let attempt = node.analysis.node(node.twin_of.unwrap_or(node.id));
            Party::Tool(attempt.class.label())
        }
        _ => Party::Model(node.class.label()),
    }
}

/// A call is its agent's. Anything else belongs to the nearest agent or tool above it.
fn caller_of<'a>(node: NodeRef<'a>) -> Option<NodeRef<'a>> {
    if node.call.is_some() {
        return Some(node.analysis.node(node.nearest_agent?));
    }
    let work_above = |below: &NodeRef<'a>| Some(node.analysis.node(below.nearest_work?));
    std::iter::successors(work_above(&node), work_above).find(|above| !above.kind.is_model())
}

/// Whether an agent took over from another under the same parent. The agents that a tool runs are the tool's.
fn is_handoff(before: NodeRef<'_>, agent: NodeRef<'_>) -> bool {
    party_of(before) != party_of(agent)
        && before.end <= agent.end
        && caller_of(agent).is_none_or(|caller| caller.kind == Kind::Agent)
}
