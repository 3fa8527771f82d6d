//! `report` for people.

use std::sync::Arc;

use crate::base::units::{count, plural};
use crate::conversation::Conversation;
use crate::engine::Snapshot;
use crate::render::text::style::{faint, plain};
use crate::render::text::{Page, summary};

/// The totals come last, where they stay on the screen.
pub fn report(page: &mut Page, snapshot: &Snapshot, conversations: &[&Arc<Conversation>]) {
    if !conversations.is_empty() {
        summary::conversations(page, conversations);
    }
    for (key, log) in conversations
        .iter()
        .filter_map(|conversation| Some((conversation.key, conversation.reconciliation.as_ref()?)))
    {
        page.heading(&format!("{key}, beside the runtime's log"));
        summary::reconciliation(page, log);
    }
    page.heading(&plural(
        snapshot.authoritative + snapshot.advisory,
        "conversation",
    ));
    page.line([
        faint("modes   "),
        plain(format!(
            "{} authoritative · {} advisory",
            count(snapshot.authoritative.into()),
            count(snapshot.advisory.into())
        )),
    ]);
    summary::totals(page, &snapshot.tally);
    if snapshot.tally.marks().next().is_some() {
        page.heading("Findings");
        summary::findings(page, &snapshot.tally);
        page.gap();
        page.paragraph("`tracetail check` gives an example of each, with its fix.");
    }
}
