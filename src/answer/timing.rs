//! Where a turn's time went.

use foldhash::{HashMap, HashSet};

use crate::base::Nanos;
use crate::dialect::Kind;
use crate::trace::{Analysis, NodeId, NodeRef, Outcome};

/// What the critical path was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Model,
    Tool,
    /// Between a failed attempt and the next.
    BackOff,
    /// For approval, or for the framework itself.
    Waiting,
}

#[derive(Debug, Default)]
pub struct Timing {
    /// The spans that the turn's end waited for.
    pub critical: HashSet<NodeId>,
    /// By [`Activity`]. They add up to the turn's duration.
    pub spent: [Nanos; 4],
}

impl Timing {
    pub fn spent_on(&self, activity: Activity) -> Nanos {
        self.spent[activity as usize]
    }

    /// Walks back from the end, always into the step that finished last.
    pub fn of(analysis: &Analysis, turn: u32) -> Self {
        let outline = &analysis.turns[turn as usize];
        let mut timing = Self::default();
        if outline.start == 0 {
            return timing;
        }
        let mut inside = nested_steps(analysis, turn);
        let mut pending = vec![PathSegment {
            span: None,
            start: outline.start,
            end: outline.end,
        }];
        while let Some(stretch) = pending.pop() {
            let steps = inside.remove(&stretch.span.map(|span| span.id));
            timing.divide(stretch, steps.unwrap_or_default(), &mut pending);
        }
        timing
    }

    /// Hands the parts of a stretch to the steps that it waited for, and keeps the gaps between them.
    fn divide<'a>(
        &mut self,
        stretch: PathSegment<'a>,
        mut steps: Vec<NodeRef<'a>>,
        pending: &mut Vec<PathSegment<'a>>,
    ) {
        let own = stretch.span.map_or(Activity::Waiting, activity_of);
        let mut until = stretch.end;
        let mut next: Option<NodeRef<'_>> = None;
        steps.sort_unstable_by_key(|step| (step.end, step.id));
        for step in steps.into_iter().rev() {
            let is_within = step.start < until && step.end > stretch.start;
            if !is_within || next.is_some_and(|next| !waited_for(next, step, until)) {
                continue;
            }
            let end = step.end.min(until);
            let is_retried = step.is_failure()
                && next.is_some_and(|next| next.call == step.call && next.kind == step.kind);
            let gap = if is_retried { Activity::BackOff } else { own };
            self.spent[gap as usize] += until - end;
            until = step.start.max(stretch.start);
            self.critical.insert(step.id);
            pending.push(PathSegment {
                span: Some(step),
                start: until,
                end,
            });
            next = Some(step);
        }
        self.spent[own as usize] += until - stretch.start;
    }
}

/// The part of the critical path that lies in one span, or with none in the whole turn.
#[derive(Clone, Copy)]
struct PathSegment<'a> {
    span: Option<NodeRef<'a>>,
    start: Nanos,
    end: Nanos,
}

fn activity_of(span: NodeRef<'_>) -> Activity {
    if span.is_request {
        Activity::Model
    } else if span.call.is_some() && span.outcome() != Outcome::Paused {
        Activity::Tool
    } else {
        Activity::Waiting
    }
}

/// A step does not wait for what still runs when it begins. And a retry waits for the attempt before it, whatever
/// else has ended since.
fn waited_for(next: NodeRef<'_>, earlier: NodeRef<'_>, next_start: Nanos) -> bool {
    let is_retry = next.call.is_some() && next.opened_call().is_none();
    earlier.end <= next_start && (!is_retry || next.call == earlier.call)
}

/// The requests, attempts and agents of a turn, by the one that each runs inside.
fn nested_steps(analysis: &Analysis, turn: u32) -> HashMap<Option<NodeId>, Vec<NodeRef<'_>>> {
    let mut inside: HashMap<_, Vec<_>> = HashMap::default();
    let mut path: Vec<NodeRef<'_>> = Vec::new();
    for span in analysis.members(turn) {
        let is_work = span.is_request || span.call.is_some() || span.kind == Kind::Agent;
        if span.start == 0 || !is_work {
            continue;
        }
        // Some emitters hang a call under the request that asked for it, though that has ended.
        let is_left = |above: &mut NodeRef<'_>| {
            above.after <= span.id || span.call.is_some() && above.end <= span.start
        };
        while path.pop_if(is_left).is_some() {}
        let above = path.last().map(|above| above.id);
        inside.entry(above).or_default().push(span);
        path.push(span);
    }
    inside
}
