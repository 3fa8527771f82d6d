//! Which page the inspector shows.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::app::{App, Data};
use super::arrangement::{Pane, Tab};
use super::scroll::LazyPage;
use crate::answer::content::{self, Content};
use crate::answer::place::Place;
use crate::answer::prompt::Changes;
use crate::answer::steps::{self, Step, StepRole};
use crate::answer::{Detail, WholeTurn, transcript};
use crate::base::digest;
use crate::conversation::{Conversation, Finding, Turn, TurnKey};
use crate::ingest::source::Gone;
use crate::render::text::style::{WARNING, styled};
use crate::render::text::{self, Page};

/// Differs for each state of a conversation.
pub fn version_of(conversation: &Arc<Conversation>) -> u64 {
    digest((Arc::as_ptr(conversation), conversation.tally.spans))
}

/// What takes a pass over all turns of a conversation. It is kept, so that a key costs the same however many there are.
#[derive(Default)]
pub struct AcrossTurns {
    /// By each of their parts.
    whole_turns: OnceLock<HashMap<TurnKey, WholeTurn>>,
    findings: OnceLock<Vec<Finding>>,
}

impl AcrossTurns {
    fn whole_turn(&self, conversation: &Arc<Conversation>, part: &Turn) -> Option<&WholeTurn> {
        let by_part = self.whole_turns.get_or_init(|| {
            let mut by_part = HashMap::default();
            for whole in WholeTurn::all_of(conversation) {
                by_part.extend(whole.parts().map(|part| (part.key(), whole.clone())));
            }
            by_part
        });
        by_part.get(&part.key())
    }

    fn findings(&self, conversation: &Conversation) -> &[Finding] {
        self.findings
            .get_or_init(|| conversation.findings_between(|_| true))
    }
}

impl App {
    /// The span that the inspector is about. A heading stands for the turn's agent, or for its last request;
    /// and the prompt of a call is that of the request that asked for it.
    pub(super) fn inspected(&self) -> Option<Place> {
        self.inspected_in(self.arrangement.tab)
    }

    pub(super) fn inspected_in(&self, tab: Tab) -> Option<Place> {
        let tree = self.tree.as_ref()?;
        let turn = tree.turn()?;
        let analysis = turn.analysis();
        let own = tree.step().map(|step| steps::shown_node(&analysis, step));
        let last_request = || transcript::last_request(&analysis, turn.index).map(|span| span.id);
        let node = match (tab, own.map(|own| analysis.node(own))) {
            (Tab::Messages | Tab::Changes, None) => last_request(),
            (Tab::Messages | Tab::Changes, Some(span)) if span.call.is_some() => {
                content::request_before(span)
                    .map(|request| request.id)
                    .or(own)
            }
            _ => own,
        };
        Some(Place::new(
            turn,
            node.unwrap_or(analysis.turns[turn.index as usize].head),
        ))
    }

    pub(super) fn inspects_conversation(&self) -> bool {
        self.arrangement.focus == Pane::Conversations && self.arrangement.tab == Tab::Summary
    }

    pub(super) fn inspector_draft(&self) -> Option<LazyPage> {
        let tree = self.tree.as_ref()?;
        let conversation = tree.conversation.clone();
        let version = version_of(&conversation);
        let (false, Some(place)) = (self.inspects_conversation(), self.inspected()) else {
            let is_shortened = self.data.snapshot.lacks_early_turns(conversation.key);
            return Some(LazyPage::new(conversation.key, version, move |page| {
                text::conversation::summary(page, &conversation, is_shortened)
            }));
        };
        let inspection = Inspection {
            conversation,
            across_turns: tree.across_turns.clone(),
            place,
            step: tree.step(),
            data: self.data.clone(),
        };
        let tab = self.arrangement.tab;
        Some(LazyPage::new(
            (tree.selection(), tab),
            version,
            move |page| {
                if let Err(gone) = inspection.write(page, tab) {
                    page.wrapped([styled(gone, WARNING)]);
                }
            },
        ))
    }
}

struct Inspection {
    conversation: Arc<Conversation>,
    across_turns: Arc<AcrossTurns>,
    place: Place,
    /// `None` on a turn's heading.
    step: Option<Step>,
    data: Data,
}

impl Inspection {
    fn write(&self, page: &mut Page, tab: Tab) -> Result<(), Gone> {
        let turn = &self.place.turn;
        let analysis = turn.analysis();
        let span = analysis.node(self.place.node);
        let store = &*self.data.snapshot.store;
        let prices = &self.data.prices;
        match (tab, self.step.map(|step| step.role)) {
            (Tab::Summary, None) => {
                if let Some(whole) = self.across_turns.whole_turn(&self.conversation, turn) {
                    text::span::turn(page, whole, turn, &self.findings(true), store, prices);
                }
            }
            (Tab::Summary, Some(StepRole::Set { is_ordered, .. })) => {
                text::span::sibling_set(page, is_ordered)
            }
            (Tab::Summary, Some(_)) => {
                if let Some(complaint) = steps::rejection(span, store) {
                    text::prompt::rejection(page, &complaint);
                }
                text::span::summary(page, turn, span, &self.findings(false), store, prices)
            }
            (Tab::Messages, _) => text::content::whole(page, &Content::of(span, store)?),
            (Tab::Changes, _) => {
                let changes = Changes::of(
                    &self.conversation,
                    &self.place,
                    store,
                    &self.data.thresholds,
                )?;
                text::prompt::changes(page, span, changes.as_ref());
            }
            (Tab::Attributes, _) => {
                text::span::attributes(page, span, &Detail::of(span, store)?, &self.findings(false))
            }
            (Tab::Raw, _) => text::span::raw(page, span, &Detail::of(span, store)?, store),
        }
        Ok(())
    }

    /// Those of the span or of its whole turn, one for each rule, the worst first.
    fn findings(&self, of_whole_turn: bool) -> Vec<Finding> {
        let between = self.across_turns.findings(&self.conversation);
        let mut findings = Finding::all_of(&self.place.turn, between);
        let own_nodes = [Some(self.place.node), self.step.map(|step| step.node)];
        findings.retain(|found| {
            found.node().is_some() && (of_whole_turn || own_nodes.contains(&found.node()))
        });
        findings.sort_by_key(|found| (std::cmp::Reverse(found.mark.severity), found.mark.rule));
        findings.dedup_by_key(|found| found.mark.rule);
        findings
    }
}
