use super::{Body, View};
use crate::render::text;
use crate::tui::App;
use crate::tui::inspector::version_of;
use crate::tui::scroll::LazyPage;

pub const VIEW: View = View {
    keys: "v",
    help: "why the conversation is advisory, and the fix",
    toggles: true,
    body: Body::Page(draft),
    ..View::PLAIN
};

fn draft(app: &App) -> Option<LazyPage> {
    let conversation = app.selected()?;
    Some(LazyPage::new(
        (VIEW, conversation.key),
        version_of(&conversation),
        move |page| text::conversation::verdict(page, &conversation),
    ))
}
