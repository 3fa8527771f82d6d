//! Where a turn's time went.

use foldhash::HashSet;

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
    /// Walks back from the end, always into the step that finished last.
    pub fn of(analysis: &Analysis, turn: u32) -> Self {
        let is_timed = |site: &NodeRef<'_>| {
            site.start != 0 && (site.is_request || site.call.is_some() || site.kind == Kind::Agent)
        };
        let mut inside: foldhash::HashMap<Option<NodeId>, Vec<NodeRef<'_>>> =
            foldhash::HashMap::default();
        let mut path: Vec<NodeRef<'_>> = Vec::new();
        for site in analysis.members(turn).filter(is_timed) {
            while path
                .pop_if(|above| {
                    above.after <= site.id || above.end <= site.start && site.call.is_some()
                })
                .is_some()
            {}
            inside
                .entry(path.last().map(|above| above.id))
                .or_default()
                .push(site);
            path.push(site);
        }
        let (outline, mut timing) = (&analysis.turns[turn as usize], Self::default());
        let mut pending = vec![(None, outline.start, outline.end)];
        while let Some((parent, start, mut until)) = pending.pop().filter(|_| outline.start != 0) {
            let own = match parent.map(|parent| analysis.site(parent)) {
                Some(site) if site.is_request => Activity::Model,
                Some(site) if site.call.is_some() && site.outcome() != Outcome::Paused => {
                    Activity::Tool
                }
                _ => Activity::Waiting,
            };
            let mut steps = inside.remove(&parent).unwrap_or_default();
            steps.sort_unstable_by_key(|site| (site.end, site.id));
            let mut next: Option<NodeRef<'_>> = None;
            while let Some(site) = steps.pop() {
                // What still ran when the next step began is not what that step waited for.
                // And a retry waits for the attempt before it, whatever else has ended since.
                let is_retry =
                    next.is_some_and(|next| next.call.is_some() && next.opened_call().is_none());
                if is_retry && next.is_some_and(|next| next.call != site.call)
                    || site.start >= until
                    || site.end <= start
                    || next.is_some() && site.end > until
                {
                    continue;
                }
                let end = site.end.min(until);
                let is_retried = site.is_failure()
                    && next.is_some_and(|next| next.call == site.call && next.kind == site.kind);
                timing.spent[if is_retried { Activity::BackOff } else { own } as usize] +=
                    until - end;
                until = site.start.max(start);
                timing.critical.insert(site.id);
                pending.push((Some(site.id), until, end));
                next = Some(site);
            }
            timing.spent[own as usize] += until - start;
        }
        timing
    }
}
