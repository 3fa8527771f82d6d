use super::{Title, View};
use crate::tui::keys;
use crate::tui::pages::wanted;

pub const VIEW: View = View {
    keys: "?",
    help: "this help",
    title: Title::Fixed("Keys"),
    is_wide: true,
    toggles: true,
    page: |_| wanted("help", 0, keys::help),
    ..View::PLAIN
};
