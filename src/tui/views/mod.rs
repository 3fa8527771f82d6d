//! What the main pane can show: one file for each view.

mod context;
mod cost;
mod diff;
mod graph;
mod help;
mod input;
mod keyless;
mod output;
mod timeline;
mod tokens;
mod transcript;
mod turns;
mod verdict;

use std::hash::{Hash, Hasher};

use super::App;
use super::arrangement::Pane;
use super::scroll::LazyPage;
use super::tree::Medium;

/// In the order of their tabs and of the help.
pub const VIEWS: &[View] = &[
    turns::VIEW,
    transcript::VIEW,
    timeline::VIEW,
    tokens::VIEW,
    cost::VIEW,
    graph::VIEW,
    input::VIEW,
    context::VIEW,
    output::VIEW,
    verdict::VIEW,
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
    /// For the bottom line: keys, each with its meaning after a space.
    pub hints: &'static [&'static str],
    /// Its key, pressed again, leaves it.
    pub toggles: bool,
    body: Body,
}

#[derive(Clone, Copy)]
pub enum Title {
    /// The selected conversation, with its verdict.
    Conversation,
    /// Of a view of all listed conversations.
    Listed(&'static str),
    /// Of a view that needs no conversation.
    Fixed(&'static str),
}

#[derive(Clone, Copy)]
pub enum Body {
    Tree,
    Transcript,
    Costs,
    /// `None` while what the page needs is being worked out.
    Page(fn(&App) -> Option<LazyPage>),
}

impl View {
    pub const TURNS: Self = turns::VIEW;
    pub const TRANSCRIPT: Self = transcript::VIEW;
    pub const TIMELINE: Self = timeline::VIEW;
    pub const COST: Self = cost::VIEW;
    pub const OUTPUT: Self = output::VIEW;
    pub const HELP: Self = help::VIEW;

    const PLAIN: Self = Self {
        keys: "",
        help: "",
        tab: None,
        title: Title::Conversation,
        hints: &["j/k scroll", "J/K conversation", "o pager", "Esc back"],
        toggles: false,
        body: Body::Tree,
    };

    pub fn medium(self) -> Medium {
        match self.body {
            Body::Transcript => Medium::Transcript,
            _ if self == Self::TIMELINE => Medium::Timeline,
            _ => Medium::Log,
        }
    }

    /// Whether leaving it leads back to where the user was.
    pub fn is_overlay(self) -> bool {
        self.toggles && self.tab.is_none()
    }

    pub fn is_tree(self) -> bool {
        matches!(self.body, Body::Tree)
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

impl App {
    /// What the main pane shows: the chosen view, unless another stands in for it.
    pub(super) fn shown_view(&self) -> View {
        let chosen = self.arrangement.view;
        match self.arrangement.focus {
            Pane::Findings if self.rule.is_some() => keyless::RULE,
            Pane::Problems if self.problems.selected().is_some() => keyless::PROBLEM,
            _ if self.tree.is_some() || matches!(chosen.title, Title::Fixed(_)) => chosen,
            _ if self.has_crashed() => keyless::CRASH,
            _ if self.listing.is_narrowed() => keyless::NO_MATCH,
            _ => keyless::NOTHING,
        }
    }

    fn has_crashed(&self) -> bool {
        self.data.snapshot.tally.spans == 0 && self.exit_status().is_some_and(|status| status != 0)
    }

    pub(super) fn body(&self) -> Body {
        self.shown_view().body
    }

    pub(super) fn main_draft(&self) -> Option<LazyPage> {
        match self.body() {
            Body::Page(draft) => draft(self),
            _ => None,
        }
    }
}
