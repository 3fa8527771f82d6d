//! Figures by model, tool and agent, and over time.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::base::Nanos;
use crate::conversation::{Prices, Tally, Turn};
use crate::dialect::Kind;
use crate::trace::{Bucket, NodeRef};

/// One model, tool or agent.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub name: &'static str,
    pub calls: u64,
    /// Calls whose last attempt failed.
    pub failed: u64,
    pub retried: u64,
    /// Sorted.
    durations: Vec<Nanos>,
    /// Of the requests that it is, or that it made itself.
    pub spend: Tally,
}

impl Subject {
    /// By the nearest rank.
    pub fn percentile(&self, percent: usize) -> Nanos {
        self.durations
            .get(
                (self.durations.len() * percent)
                    .div_ceil(100)
                    .saturating_sub(1),
            )
            .copied()
            .unwrap_or(0)
    }
}

#[derive(Debug, Default)]
pub struct Overview {
    /// Models, tools and agents, each with the costliest first.
    pub subjects: [Vec<Subject>; 3],
    /// Each turn's start, tokens and cost.
    pub turns: Vec<(Nanos, u64, u128)>,
}

type Subjects = HashMap<(usize, &'static str), Subject>;

impl Overview {
    pub fn of(turns: &[&Arc<Turn>], prices: &Prices) -> Self {
        let add = |mut subjects: Subjects, turn: &&Arc<Turn>| {
            turn.analysis()
                .members(turn.index)
                .for_each(|site| add_span(&mut subjects, site, prices));
            subjects
        };
        let mut merged = Subjects::default();
        for (key, mut part) in turns
            .par_iter()
            .with_min_len(256)
            .fold(Subjects::default, add)
            .collect::<Vec<_>>()
            .into_iter()
            .flatten()
        {
            let whole = merged.entry(key).or_default();
            (whole.calls, whole.failed, whole.retried) = (
                whole.calls + part.calls,
                whole.failed + part.failed,
                whole.retried + part.retried,
            );
            whole.durations.append(&mut part.durations);
            whole.spend += &part.spend;
        }
        let mut overview = Self::default();
        for ((family, name), mut subject) in merged {
            subject.durations.sort_unstable();
            overview.subjects[family].push(Subject { name, ..subject });
        }
        let rank = |subject: &Subject| {
            (
                std::cmp::Reverse((
                    subject.spend.nanodollars,
                    subject.spend.tokens(),
                    subject.calls,
                )),
                subject.name,
            )
        };
        overview
            .subjects
            .iter_mut()
            .for_each(|subjects| subjects.sort_by_key(rank));
        let timed = turns
            .iter()
            .filter(|turn| turn.start != 0)
            .map(|turn| (turn.start, turn.tally()));
        overview.turns = timed
            .map(|(start, tally)| (start, tally.tokens(), tally.nanodollars))
            .collect();
        overview
    }
}

fn add_span(subjects: &mut Subjects, site: NodeRef<'_>, prices: &Prices) {
    let key = |site: NodeRef<'_>| match site.kind {
        Kind::Inference | Kind::Embeddings => Some((0, site.shape.label())),
        Kind::Tool => Some((1, site.shape.label())),
        Kind::Agent => Some((2, site.shape.label())),
        _ => None,
    };
    if let Some(own) = key(site)
        .filter(|_| site.is_request || site.opened_call().is_some() || site.kind == Kind::Agent)
    {
        let subject = subjects.entry(own).or_default();
        let last = site.opened_call().map_or(site, |call| {
            site.analysis.site(site.analysis.last_attempt(call).node)
        });
        subject.calls += 1;
        subject.failed += u64::from(last.is_failure());
        subject.retried += u64::from(site.is_failure() && site.is_recovered());
        subject.durations.extend(
            (site.start != 0 && !last.span().is_unfinished())
                .then(|| last.end.saturating_sub(site.start)),
        );
    }
    if site.bucket == Some(Bucket::Counted) {
        let mut spend = Tally::default();
        spend.add_span(site, prices);
        let agent = if site.kind == Kind::Agent {
            None
        } else {
            site.agent.map(|agent| site.analysis.site(agent))
        };
        // A sub-agent's requests are its own, and also part of what the tool that started it costs.
        let hosts = [site.host, agent.and_then(|agent| agent.host)]
            .into_iter()
            .flatten()
            .map(|host| site.analysis.site(host));
        let tool = hosts
            .into_iter()
            .find(|host| host.kind == Kind::Tool)
            .map(|tool| site.analysis.site(tool.twin_of.unwrap_or(tool.id)));
        for owner in [Some(site), tool, agent]
            .into_iter()
            .flatten()
            .filter_map(key)
        {
            subjects.entry(owner).or_default().spend += &spend;
        }
    }
}

/// The size of the largest prompt that a turn's own agent sent.
pub fn context_size(turn: &Turn) -> u32 {
    let analysis = turn.analysis();
    let is_own = |site: &NodeRef<'_>| {
        site.is_request
            && site.kind == Kind::Inference
            && site.agent.is_none_or(|agent| {
                analysis.nodes[agent]
                    .host
                    .is_none_or(|host| analysis.nodes[host].kind != Kind::Tool)
            })
    };
    analysis
        .members(turn.index)
        .filter(is_own)
        .map(|site| site.usage.input)
        .max()
        .unwrap_or(0)
}
