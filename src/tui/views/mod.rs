//! What the main pane can show: one file for each view.

mod cost;
mod diff;
mod graph;
mod help;
mod input;
mod timeline;
mod tokens;
mod transcript;
mod turns;

use std::hash::{Hash, Hasher};

pub use transcript::CHAPTER;

use super::app::App;
use super::pages::Wanted;

/// In the order of their tabs and of the help.
pub const VIEWS: &[View] = &[
    turns::VIEW,
    transcript::VIEW,
    timeline::VIEW,
    tokens::VIEW,
    cost::VIEW,
    graph::VIEW,
    input::VIEW,
    diff::VIEW,
    help::VIEW,
];

#[derive(Clone, Copy)]
pub struct View {
    /// Separated by spaces. The first one stands on its tab.
    pub keys: &'static str,
    pub help: &'static str,
    pub tab: Option<&'static str>,
    pub title: Title,
    /// For the bottom line: keys with their meanings, separated by commas.
    pub hints: &'static str,
    /// It takes the whole of a narrow screen.
    pub is_wide: bool,
    /// Its key, pressed again, leaves it.
    pub toggles: bool,
    /// With no page, the selected conversation's tree is drawn, or the reason why none is selected.
    pub page: fn(&App) -> Option<Wanted>,
}

#[derive(Clone, Copy)]
pub enum Title {
    /// The selected conversation, with its mode.
    Conversation,
    /// Of a view of all listed conversations.
    Listed(&'static str),
    Fixed(&'static str),
}

impl View {
    pub const TURNS: Self = turns::VIEW;
    pub const TRANSCRIPT: Self = transcript::VIEW;
    pub const TIMELINE: Self = timeline::VIEW;
    pub const HELP: Self = help::VIEW;

    const PLAIN: Self = Self {
        keys: "",
        help: "",
        tab: None,
        title: Title::Conversation,
        hints: "j/k scroll,J/K conversation,o pager,Esc back",
        is_wide: false,
        toggles: false,
        page: |_| None,
    };

    pub fn is_tree(self) -> bool {
        self == Self::TURNS || self == Self::TIMELINE
    }
}

impl PartialEq for View {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}

impl Hash for View {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.keys.hash(state);
    }
}
