//! The state of the input, and the runtime's log beside it.

use super::style::{BAD, WARNING, faint, plain, strong, styled};
use super::{Page, summary};
use crate::base::units::{count, plural};
use crate::conversation::Conversation;
use crate::engine::Input;

/// The records that were skipped and the files that were passed over, at most `limit` of each.
pub fn faults(page: &mut Page, input: &Input, limit: usize) {
    input
        .errors
        .iter()
        .for_each(|error| page.hanging(styled("✗ ", BAD), [plain(error)]));
    input
        .awaited
        .iter()
        .for_each(|path| page.wrapped([plain(format!("Waiting for {path} to be created."))]));
    let more = |page: &mut Page, total: u64, shown: usize| {
        if total > shown.min(limit) as u64 {
            page.line([faint(format!(
                "  and {} more",
                count(total - shown.min(limit) as u64)
            ))]);
        }
    };
    if input.skipped > 0 {
        page.line([styled(
            format!("⚠ {} skipped", plural(input.skipped, "record")),
            WARNING,
        )]);
        input
            .problems
            .iter()
            .take(limit)
            .for_each(|problem| page.hanging(plain("  "), [plain(problem)]));
        more(page, input.skipped, input.problems.len());
    }
    if !input.passed_over.is_empty() {
        page.line([faint(format!(
            "· {} passed over, as no trace",
            plural(input.passed_over.len(), "file")
        ))]);
        input
            .passed_over
            .iter()
            .take(limit)
            .for_each(|(path, cause)| {
                page.hanging(plain("  "), [plain(path), faint(format!(": {cause}"))])
            });
        more(
            page,
            input.passed_over.len() as u64,
            input.passed_over.len(),
        );
    }
}

pub fn sources(page: &mut Page, input: &Input, conversation: Option<&Conversation>) {
    page.heading("Input");
    page.line([plain(format!("{} read", plural(input.records, "record")))]);
    faults(page, input, usize::MAX);
    page.heading("The runtime's log");
    match conversation.and_then(|conversation| Some((conversation.key, conversation.reconciliation.as_ref()?))) {
        Some((key, log)) => {
            page.line([strong(key)]);
            summary::reconciliation(page, log);
        }
        None => page.paragraph("No log covers this conversation. With `--events FILE`, its turns, calls and tokens are held against the runtime's own record."),
    }
}
