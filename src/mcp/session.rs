//! The input that a server follows, and each tool's answer from its present state.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use strum::VariantNames;

use super::{lists, reply};
use crate::answer::transcript::Subject;
use crate::answer::triage::{Thresholds, Triage};
use crate::answer::{Disclosure, Filter, Order};
use crate::base::secrets::Masker;
use crate::base::text::listing;
use crate::base::units::plural;
use crate::engine::{Engine, Options, Phase, Snapshot};
use crate::render::show::{Document, Form};

/// A call waits this long for the first reading of the input. Clients commonly give up after a minute.
const LOADING_WAIT: Duration = Duration::from_secs(45);

pub struct McpSession {
    engine: Engine,
    /// Only the conversations that match are served.
    filter: Filter,
    disclosure: Disclosure,
    thresholds: Thresholds,
    triage: Triage,
}

impl McpSession {
    pub fn start(
        options: Options,
        filter: Filter,
        thresholds: Thresholds,
        disclosure: Disclosure,
    ) -> Self {
        let mut triage = Triage::new(thresholds, options.prices.clone());
        if !disclosure.has_content() {
            triage = triage.without_content();
        }
        Self {
            engine: Engine::follow(options),
            filter,
            disclosure,
            thresholds,
            triage,
        }
    }

    pub(super) fn overview(&self, offset: usize) -> anyhow::Result<String> {
        reply::page_of_pieces(
            offset,
            [lists::overview(&self.snapshot()?, self.disclosure)],
        )
    }

    pub(super) fn triage(&mut self, query: &str, offset: usize) -> anyhow::Result<String> {
        let snapshot = matching(&self.snapshot()?, &self.parse(query)?)?;
        let problems = self.triage.of(&snapshot);
        reply::page_of_pieces(offset, [lists::problems(&problems, &snapshot)])
    }

    pub(super) fn search(&self, query: &str, sort: &str, offset: usize) -> anyhow::Result<String> {
        let order = match sort {
            "" => Order::Time,
            name => name.parse().ok().with_context(|| {
                format!("the values of `sort` are {}", listing(Order::VARIANTS))
            })?,
        };
        let whole = self.snapshot()?;
        let filter = self.parse(query)?.prepared(&whole);
        let found = matching(&whole, &filter)?;
        reply::page_of_pieces(
            offset,
            lists::matches(&found, &filter, order, self.disclosure),
        )
    }

    pub(super) fn show(
        &self,
        id: &str,
        turn: Option<u32>,
        form: Form,
        offset: usize,
    ) -> anyhow::Result<String> {
        let snapshot = self.snapshot()?;
        let mut subject = Subject::find(&snapshot, id.trim())?;
        if let Some(number) = turn {
            subject = subject.only_turn(number)?;
        }
        let document = Document {
            subject: &subject,
            store: &snapshot.store,
            disclosure: self.disclosure,
            problems: &[],
            masker: &Masker::default(),
        };
        reply::page(offset, |mut out| document.write(&mut out, form))
    }

    fn parse(&self, query: &str) -> anyhow::Result<Filter> {
        let filter = Filter::parse(query).map_err(|cause| anyhow!("in the query: {cause}"))?;
        Ok(filter.with_thresholds(self.thresholds))
    }

    /// A part of the input would give figures that seem whole, so there is none until it has been read once.
    fn snapshot(&self) -> anyhow::Result<Snapshot> {
        let deadline = Instant::now() + LOADING_WAIT;
        loop {
            let snapshot = self.engine.snapshot();
            if snapshot.phase != Phase::Loading {
                return matching(&snapshot, &self.filter);
            }
            if self.engine.changes.recv_deadline(deadline).is_err() {
                let read = plural(snapshot.tally.spans, "span");
                bail!("the input is still being read, {read} so far; call again");
            }
        }
    }
}

fn matching(snapshot: &Snapshot, filter: &Filter) -> anyhow::Result<Snapshot> {
    let (part, unread) = filter.apply(snapshot);
    ensure!(
        unread == 0,
        "the search would be incomplete: the records of {} can no longer be read",
        plural(unread, "span")
    );
    Ok(part)
}
