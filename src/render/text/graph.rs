//! The graph of agents, as a tree in which each caller is opened once.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::style::{AGENT, BAD, MODEL, STRONG, TOOL, faint, plain, styled};
use super::{Page, Spans};
use crate::answer::graph::{AgentGraph, Party, Traffic};
use crate::base::units::count;

/// Callers are not indented further than this many bytes of rails.
const DEEPEST: usize = 60;

/// A line that is still to be written.
struct PendingLine {
    party: Party,
    traffic: Traffic,
    /// What is drawn before it.
    branch: String,
    /// What is drawn before the branches of the parties that it calls.
    rails: String,
}

pub fn of(page: &mut Page, graph: &AgentGraph) {
    let mut opened = HashSet::default();
    let mut pending = vec![PendingLine {
        party: Party::User,
        traffic: Traffic::default(),
        branch: String::new(),
        rails: String::new(),
    }];
    while let Some(row) = pending.pop() {
        let mut line = row.line();
        if opened.insert(row.party) {
            pending.extend(row.callees(graph).into_iter().rev());
        } else if graph.neighbors(row.party).next().is_some() {
            line.push(faint("  ↑ as above"));
        }
        page.line(line);
    }
}

impl PendingLine {
    fn line(&self) -> Spans {
        let (kind, name, style) = match self.party {
            Party::User => ("", "user", STRONG),
            Party::LostAgent => ("", "(lost agent)", AGENT),
            Party::NoAgent => ("", "(no agent span)", AGENT),
            Party::Agent(name) if self.traffic.handoffs > 0 => ("hands off to ", name, AGENT),
            Party::Agent(name) => ("agent ", name, AGENT),
            Party::Tool(name) => ("", name, TOOL),
            Party::Model(name) => ("model ", name, MODEL),
        };
        let mut line = vec![faint(format!("{}{kind}", self.branch)), styled(name, style)];
        if self.traffic.calls > 0 {
            line.push(plain(format!("  ×{}", count(self.traffic.calls))));
        }
        if self.traffic.failures > 0 {
            line.push(styled(format!("  ✗{}", count(self.traffic.failures)), BAD));
        }
        line
    }

    /// Models, then tools, then agents; of each, the busiest first.
    fn callees(&self, graph: &AgentGraph) -> Vec<Self> {
        let mut edges: Vec<_> = graph.edges(self.party).collect();
        edges.sort_by_key(|(_, callee, traffic)| {
            let family = match callee {
                Party::Model(_) => 0,
                Party::Tool(_) => 1,
                _ => 2,
            };
            (family, Reverse(traffic.calls), *callee)
        });
        let mut rows = Vec::new();
        for (at, (_, callee, traffic)) in edges.iter().enumerate() {
            let is_last = at + 1 == edges.len();
            let (fork, rail) = if is_last {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            let mut rails = self.rails.clone();
            if rails.len() < DEEPEST {
                rails.push_str(rail);
            }
            rows.push(Self {
                party: *callee,
                traffic: **traffic,
                branch: format!("{}{fork}", self.rails),
                rails,
            });
        }
        rows
    }
}
