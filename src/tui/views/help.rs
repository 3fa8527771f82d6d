use super::{Body, Title, View};
use crate::tui::keys;
use crate::tui::scroll::LazyPage;

pub const VIEW: View = View {
    keys: "?",
    help: "this help",
    title: Title::Fixed("Keys"),
    hints: &["j/k scroll", "Esc back"],
    toggles: true,
    body: Body::Page(|_| Some(LazyPage::new("help", (), keys::help))),
    ..View::PLAIN
};
