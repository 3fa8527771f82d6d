//! One conversation at a glance, and what its verdict means.

use super::style::{self, ACCENT, WARNING, faint, plain, strong, styled};
use super::{Page, finding, summary, words};
use crate::base::units::{duration, local_time};
use crate::conversation::{Conversation, Mode};

/// All about it but its turns. The verdict's reason is named here, and explained by [`verdict`].
pub fn summary(page: &mut Page, conversation: &Conversation, lacks_early_turns: bool) {
    let tally = &conversation.tally;
    if lacks_early_turns {
        page.hanging(styled("⚠ ", WARNING), [plain("Its first turns were let go to stay under --max-memory. They are in the totals at the top, and not in these.")]);
    }
    let mut verdict = vec![plain(words::verdict(conversation))];
    if conversation.mode() == Mode::Advisory {
        // In a narrow pane, the reason gives way to the key that tells it.
        if verdict[0].width() + "trace     v explains".len() > page.room() {
            verdict = vec![plain(Mode::Advisory.name())];
        }
        verdict.extend([plain("  "), styled("v", ACCENT), faint(" explains")]);
    }
    page.hanging(faint("trace   "), verdict);
    summary::totals_in_brief(page, tally);
    let time = [
        local_time(conversation.start(), "%F %T"),
        format!("{} in turns", duration(tally.nanos as u64)),
    ];
    page.hanging(faint("time    "), [plain(words::joined(time))]);
    page.hanging(faint("id      "), [plain(conversation.key)]);
    if let Some(log) = &conversation.reconciliation {
        page.heading("Beside the runtime's log");
        summary::reconciliation(page, log);
    }
}

pub fn verdict(page: &mut Page, conversation: &Conversation) {
    let mode = conversation.mode();
    let (sign, style) = style::of_mode(mode);
    page.line([styled(format!("{sign} "), style), strong(mode.name())]);
    page.paragraph(match mode {
        Mode::Authoritative => "The trace is a full record of this conversation: its turns are numbered, and none is missing or cut short.",
        Mode::Advisory => "The trace is a good guide to this conversation, but it cannot prove that every turn is there and in order. Most frameworks' traces are like this.",
    });
    for key in conversation.tally.demoting() {
        page.heading(key.rule.code);
        page.paragraph(key.rule.what);
        page.prose(faint("why  "), key.rule.why);
        finding::fix_for(page, key);
    }
}
