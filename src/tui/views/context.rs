use super::{Body, View};
use crate::answer::prompt;
use crate::render::text;
use crate::render::text::prompt::Request;
use crate::tui::App;
use crate::tui::inspector::version_of;
use crate::tui::scroll::Draft;

/// The chart is of so many turns on either side of the cursor.
const TURNS_AROUND: usize = 50;

pub const VIEW: View = View {
    keys: "8",
    help: "what fills the context, request by request",
    tab: Some("Context"),
    hints: &[
        "{/} turn",
        ",/. call",
        "J/K conversation",
        "C changes",
        "Esc back",
    ],
    body: Body::Page(draft),
    ..View::PLAIN
};

fn draft(app: &App) -> Option<Draft> {
    let tree = app.tree.as_ref()?;
    let timeline = tree.timeline.clone();
    let at = tree.cursor.entry;
    let cursor_node = tree.step().map(|step| step.node);
    let store = app.data.snapshot.store.clone();
    let version = (version_of(&tree.conversation), tree.cursor);
    Some(Draft::new(
        (VIEW, tree.conversation.key),
        version,
        move |page| {
            let mut requests = Vec::new();
            let mut selected = 0;
            let entries = timeline.iter().enumerate().take(at + TURNS_AROUND);
            for (position, entry) in entries.skip(at.saturating_sub(TURNS_AROUND)) {
                let Some(turn) = &entry.turn else { continue };
                for filling in prompt::context(turn, &store) {
                    let is_reached = cursor_node.is_none_or(|node| filling.node <= node);
                    if position < at || position == at && is_reached {
                        selected = requests.len();
                    }
                    requests.push(Request {
                        turn: entry.number,
                        filling,
                    });
                }
            }
            text::prompt::context(page, &requests, selected);
        },
    ))
}
