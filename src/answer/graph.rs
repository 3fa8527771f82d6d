//! Who called whom: agents, the agents that they hand off to, their tools and their models.

use std::sync::Arc;

use petgraph::graphmap::DiGraphMap;
use rayon::prelude::*;

use crate::conversation::Turn;
use crate::dialect::Kind;
use crate::trace::{Anchor, NodeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Party {
    User,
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

pub type Graph = DiGraphMap<Party, Traffic, foldhash::fast::RandomState>;

pub fn of(turns: &[&Arc<Turn>]) -> Graph {
    let parts = turns
        .par_iter()
        .with_min_len(256)
        .fold(Graph::default, |mut graph, turn| {
            add_turn(&mut graph, turn);
            graph
        });
    parts.reduce(Graph::default, |mut whole, part| {
        part.all_edges()
            .for_each(|(from, to, traffic)| add(&mut whole, from, to, *traffic));
        whole
    })
}

fn add(graph: &mut Graph, from: Party, to: Party, more: Traffic) {
    let known = graph.edge_weight(from, to).copied().unwrap_or_default();
    graph.add_edge(
        from,
        to,
        Traffic {
            calls: known.calls + more.calls,
            failures: known.failures + more.failures,
            handoffs: known.handoffs + more.handoffs,
        },
    );
}

fn party(site: NodeRef<'_>) -> Party {
    match site.kind {
        Kind::Agent => Party::Agent(site.shape.label()),
        Kind::Tool => Party::Tool(
            site.analysis
                .site(site.twin_of.unwrap_or(site.id))
                .shape
                .label(),
        ),
        _ => Party::Model(site.shape.label()),
    }
}

fn add_turn(graph: &mut Graph, turn: &Turn) {
    let analysis = turn.analysis();
    let top = match turn.anchor {
        Anchor::Agent | Anchor::Nothing => Party::User,
        Anchor::Root => Party::Agent("(no agent span)"),
        Anchor::LostAgent => Party::Agent("(lost agent)"),
    };
    if top != Party::User {
        add(
            graph,
            Party::User,
            top,
            Traffic {
                calls: 1,
                ..Traffic::default()
            },
        );
    }
    // The latest agent under each parent, from which a different one takes over.
    let mut latest = foldhash::HashMap::default();
    for site in analysis
        .members(turn.index)
        .filter(|site| site.is_request || site.call.is_some() || site.kind == Kind::Agent)
    {
        let mut hosts = std::iter::successors(site.host, |host| analysis.nodes[*host].host)
            .map(|host| analysis.site(host));
        let caller = if site.call.is_some() {
            site.agent.map(|agent| analysis.site(agent))
        } else {
            hosts.find(|host| !host.kind.is_model())
        };
        let before = (site.kind == Kind::Agent)
            .then(|| latest.insert(site.parent, site))
            .flatten();
        let giver = before.filter(|before| {
            party(*before) != party(site)
                && before.end <= site.end
                && caller.is_none_or(|caller| caller.kind == Kind::Agent)
        });
        let calls = u64::from(site.call.is_none() || site.opened_call().is_some());
        let traffic = Traffic {
            calls,
            failures: site.is_failure().into(),
            handoffs: giver.is_some().into(),
        };
        add(
            graph,
            giver.or(caller).map_or(top, party),
            party(site),
            traffic,
        );
    }
}
