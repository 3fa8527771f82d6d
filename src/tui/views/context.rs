use super::{Body, View};
use crate::answer::overview::Prompts;
use crate::render::text;

use crate::tui::App;
use crate::tui::arrangement::Pane;
use crate::tui::inspector::version_of;
use crate::tui::scroll::LazyPage;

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

fn draft(app: &App) -> Option<LazyPage> {
    let tree = app.tree.as_ref()?;
    let timeline = tree.timeline.clone();
    let at = tree.cursor.entry;
    let cursor_node = tree.step().map(|step| step.node);
    let store = app.data.snapshot.store.clone();
    let lines = usize::from(app.layout.text(Pane::Main).height);
    let version = (version_of(&tree.conversation), tree.cursor, lines);
    Some(LazyPage::new(
        (VIEW, tree.conversation.key),
        version,
        move |page| {
            let prompts = Prompts::around(&timeline, at, cursor_node, &store);
            text::prompt::context(page, &prompts, lines)
        },
    ))
}
