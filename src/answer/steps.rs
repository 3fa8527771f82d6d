//! A turn as the rows of a tree: either its steps, with calls gathered in sets, or its spans as they were emitted.

use foldhash::HashMap;

use crate::base::Nanos;
use crate::dialect::Kind;
use crate::rules::Severity;
use crate::trace::{Analysis, Anchor, Bucket, Call, Loss, NodeId, NodeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Span,
    /// The heading of a sibling set. Its node is its first call's.
    Set {
        size: u32,
        is_ordered: bool,
    },
    /// A call with several attempts, which follow. Its node is the first one's.
    Call,
    /// Counted from 1.
    Attempt(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub role: Role,
    pub node: NodeId,
    pub depth: u32,
    /// The depths, below 64, at which a set's bracket passes this row.
    pub rails: u64,
    /// For a member of a set: its position there, and whether it is the last.
    pub in_set: Option<(u32, bool)>,
}

/// Every span of a turn, under its own parent.
pub fn raw(analysis: &Analysis, turn: u32) -> Vec<Step> {
    let mut path: Vec<NodeId> = Vec::new();
    let step = |site: NodeRef<'_>| {
        while path.pop_if(|after| *after <= site.id).is_some() {}
        path.push(site.after);
        Step {
            role: Role::Span,
            node: site.id,
            depth: path.len() as u32 - 1,
            rails: 0,
            in_set: None,
        }
    };
    analysis.members(turn).map(step).collect()
}

/// Whether a span is more than plumbing.
fn is_step(site: NodeRef<'_>) -> bool {
    let matters = site.is_quarantined
        || matches!(site.bucket, Some(Bucket::Counted | Bucket::Held))
        || site.marks().any(|mark| mark.severity > Severity::Note);
    match site.kind {
        Kind::Missing => site.loss != Some(Loss::Caller),
        Kind::Agent | Kind::Auxiliary => true,
        _ => site.is_request || site.call.is_some() || matters,
    }
}

enum Item<'a> {
    Span(NodeId),
    Calls(Vec<&'a Call>),
}

/// The turn's own agent is left out, as the turn stands for it.
pub fn of(analysis: &Analysis, turn: u32) -> Vec<Step> {
    let outline = &analysis.turns[turn as usize];
    if outline.anchor == Anchor::Nothing {
        return raw(analysis, turn);
    }
    let mut items = gather(analysis, turn);
    let mut steps = Vec::new();
    let mut pending = Vec::new();
    let mut push_children =
        |pending: &mut Vec<Step>, parent: Option<NodeId>, depth: u32, rails: u64| {
            let first = pending.len();
            let mut children = items.remove(&parent).unwrap_or_default();
            children.sort_by_key(|(start, _)| *start);
            let step = |role, node| Step {
                role,
                node,
                depth,
                rails,
                in_set: None,
            };
            for (_, item) in children {
                let calls = match item {
                    Item::Span(node) => {
                        pending.push(step(Role::Span, node));
                        continue;
                    }
                    Item::Calls(calls) => calls,
                };
                let size = calls.len() as u32;
                pending.extend((size > 1).then(|| {
                    step(
                        Role::Set {
                            size,
                            is_ordered: analysis.set_of(calls[0]).is_ordered,
                        },
                        calls[0].node,
                    )
                }));
                for (position, call) in (1..).zip(calls) {
                    let role = if analysis.attempts(call).len() > 1 {
                        Role::Call
                    } else {
                        Role::Span
                    };
                    pending.push(Step {
                        in_set: (size > 1).then_some((position, position == size)),
                        ..step(role, call.node)
                    });
                }
            }
            pending[first..].reverse();
        };
    push_children(&mut pending, None, 0, 0);
    while let Some(step) = pending.pop() {
        steps.push(step);
        let rail = step
            .in_set
            .filter(|(_, is_last)| !is_last)
            .and_then(|_| 1u64.checked_shl(step.depth));
        let (depth, rails) = (
            step.depth + 1 + u32::from(step.in_set.is_some()),
            step.rails | rail.unwrap_or(0),
        );
        match (step.role, analysis.site(step.node).tool_call()) {
            (Role::Set { .. }, _) => {}
            (Role::Call, Some(call)) => {
                let attempts = analysis.attempts(call).iter().enumerate().rev();
                pending.extend(attempts.map(|(at, attempt)| Step {
                    role: Role::Attempt(at as u32 + 1),
                    node: attempt.node,
                    depth,
                    rails,
                    in_set: None,
                }));
            }
            _ => push_children(&mut pending, Some(step.node), depth, rails),
        }
    }
    steps
}

/// What hangs under each step, with its start.
fn gather(analysis: &Analysis, turn: u32) -> HashMap<Option<NodeId>, Vec<(Nanos, Item<'_>)>> {
    let outline = &analysis.turns[turn as usize];
    let mut outermost = analysis
        .members(turn)
        .filter(|site| site.kind == Kind::Agent && site.host.is_none());
    let lone_agent = outermost
        .next()
        .filter(|_| outline.anchor == Anchor::Agent && outermost.next().is_none());
    let is_the_turn = |site: NodeRef<'_>| {
        lone_agent.is_some_and(|agent| [agent.id, outline.head].contains(&site.id))
    };
    let mut items: HashMap<_, Vec<_>> = HashMap::default();
    // For each step above the node in hand: where it ends, the step itself, and the agent or placeholder that holds calls.
    let mut path: Vec<(NodeId, NodeId, Option<NodeId>)> = Vec::new();
    let mut frames = HashMap::default();
    for site in analysis
        .members(turn)
        .filter(|site| is_step(*site) && !is_the_turn(*site))
    {
        while path.pop_if(|(after, ..)| *after <= site.id).is_some() {}
        let (holder, frame) = path
            .last()
            .map_or((None, None), |(_, holder, frame)| (Some(*holder), *frame));
        if site.call.is_some() {
            // The attempt that comes first in the tree places the call, so that no call hangs under itself.
            let tool = site
                .tool_call()
                .and_then(|call| call.scope)
                .filter(|scope| analysis.nodes[*scope].kind == Kind::Tool && *scope < site.id);
            frames.entry(site.call).or_insert(tool.or(frame));
        } else {
            items
                .entry(holder)
                .or_default()
                .push((site.start, Item::Span(site.id)));
        }
        path.push((
            site.after,
            site.id,
            if matches!(site.kind, Kind::Agent | Kind::Missing) {
                Some(site.id)
            } else {
                frame
            },
        ));
    }
    for set in analysis.sets(turn) {
        let mut calls: Vec<_> = analysis
            .calls_in(set)
            .iter()
            .map(|call| {
                (
                    frames
                        .get(&analysis.nodes[call.node].call)
                        .copied()
                        .flatten(),
                    call,
                )
            })
            .collect();
        calls.sort_by_key(|(frame, _)| *frame);
        for part in calls.chunk_by(|a, b| a.0 == b.0) {
            items.entry(part[0].0).or_default().push((
                set.start,
                Item::Calls(part.iter().map(|(_, call)| *call).collect()),
            ));
        }
    }
    items
}
