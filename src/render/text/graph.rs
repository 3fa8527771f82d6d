//! The graph of agents, as a tree in which each caller is opened once.

use std::cmp::Reverse;

use super::Page;
use super::style::{AGENT, BAD, MODEL, STRONG, TOOL, faint, plain, styled};
use crate::answer::graph::{Graph, Party, Traffic};
use crate::base::units::count;

/// Callers are not indented further than this many cells.
const DEEPEST: usize = 60;

pub fn of(page: &mut Page, graph: &Graph) {
    let mut opened = foldhash::HashSet::default();
    // A party, how it was reached, and the branches drawn before it and before what it calls.
    let mut pending = vec![(
        Party::User,
        Traffic::default(),
        String::new(),
        String::new(),
    )];
    while let Some((party, traffic, branch, below)) = pending.pop() {
        let (kind, name, style) = match party {
            Party::User => ("", "user", STRONG),
            Party::Agent(name) if traffic.handoffs > 0 => ("hands off to ", name, AGENT),
            Party::Agent(name) if name.starts_with('(') => ("", name, AGENT),
            Party::Agent(name) => ("agent ", name, AGENT),
            Party::Tool(name) => ("", name, TOOL),
            Party::Model(name) => ("model ", name, MODEL),
        };
        let mut callees: Vec<_> = graph
            .edges(party)
            .map(|(_, callee, traffic)| (callee, *traffic))
            .collect();
        let is_repeat = !opened.insert(party) && !callees.is_empty();
        let when = |is_shown: bool, text: String| if is_shown { text } else { String::new() };
        page.line([
            faint(branch + kind),
            styled(name, style),
            plain(when(
                traffic.calls > 0,
                format!("  ×{}", count(traffic.calls)),
            )),
            styled(
                when(
                    traffic.failures > 0,
                    format!("  ✗{}", count(traffic.failures)),
                ),
                BAD,
            ),
            faint(when(is_repeat, "  ↑ as above".into())),
        ]);
        let family = |party: Party| {
            [
                matches!(party, Party::Agent(_)),
                matches!(party, Party::Tool(_)),
            ]
        };
        callees.sort_by_key(|(callee, traffic)| {
            Reverse((family(*callee), Reverse(traffic.calls), *callee))
        });
        for (at, (callee, traffic)) in callees.into_iter().enumerate().filter(|_| !is_repeat) {
            let (fork, rail) = if at == 0 {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            pending.push((
                callee,
                traffic,
                format!("{below}{fork}"),
                if below.len() < DEEPEST {
                    format!("{below}{rail}")
                } else {
                    below.clone()
                },
            ));
        }
    }
}
