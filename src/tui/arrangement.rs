//! Which pane has the keys, and what the panes show.

use strum::{EnumCount, IntoStaticStr, VariantArray};

use super::views::View;

/// In the order in which Tab visits them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumCount, VariantArray)]
pub enum Pane {
    Conversations,
    Main,
    Inspector,
    Problems,
    Findings,
}

/// What the inspector shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray)]
pub enum Tab {
    Summary,
    Messages,
    Changes,
    Attributes,
    Raw,
}

const MAGNIFICATION_LIMIT: u32 = 20;

pub struct Arrangement {
    pub focus: Pane,
    pub view: View,
    pub tab: Tab,
    /// Only the pane with the focus is drawn.
    pub is_zoomed: bool,
    /// The timeline is magnified by two to this power.
    pub magnification: u32,
    /// Where the user was, while a page such as the help lies over it.
    underneath: Option<(Pane, View)>,
}

impl Default for Arrangement {
    fn default() -> Self {
        Self {
            focus: Pane::Conversations,
            view: View::TURNS,
            tab: Tab::Summary,
            is_zoomed: false,
            magnification: 0,
            underneath: None,
        }
    }
}

impl Arrangement {
    pub fn show(&mut self, view: View) {
        if self.view == view && view.toggles {
            return self.leave_view();
        }
        if !self.view.is_overlay() {
            self.underneath = Some((self.focus, self.view));
        }
        self.view = view;
        self.is_zoomed &= self.focus == Pane::Main;
        self.focus = Pane::Main;
    }

    fn leave_view(&mut self) {
        match self.underneath.take() {
            Some((focus, view)) if self.view.is_overlay() => {
                self.focus = focus;
                self.view = view;
            }
            _ => self.view = View::TURNS,
        }
    }

    pub fn show_tree(&mut self) {
        if !self.view.is_tree() {
            self.view = View::TURNS;
        }
    }

    pub fn inspect(&mut self, tab: Tab) {
        self.show_tree();
        self.tab = tab;
        self.focus = Pane::Inspector;
        self.is_zoomed = tab == Tab::Messages;
    }

    pub fn magnify(&mut self, by: i32) {
        let power = self.magnification.saturating_add_signed(by);
        self.magnification = power.min(MAGNIFICATION_LIMIT);
        self.view = View::TIMELINE;
        self.focus = Pane::Main;
    }

    pub fn next_pane(&mut self, step: isize) {
        self.focus = cycle(Pane::VARIANTS, &self.focus, step);
        if self.focus == Pane::Inspector && !self.view.is_tree() {
            self.focus = cycle(Pane::VARIANTS, &self.focus, step);
        }
    }

    pub fn next_tab(&mut self, step: isize) {
        self.tab = cycle(Tab::VARIANTS, &self.tab, step);
    }

    /// Undoes one thing. Returns whether there was any.
    pub fn back(&mut self) -> bool {
        if self.focus == Pane::Inspector {
            self.focus = Pane::Main;
            self.tab = Tab::Summary;
            self.is_zoomed = false;
        } else if self.is_zoomed {
            self.is_zoomed = false;
        } else if matches!(self.focus, Pane::Problems | Pane::Findings) {
            self.focus = Pane::Conversations;
        } else if self.view != View::TURNS {
            self.leave_view();
        } else {
            return false;
        }
        true
    }
}

/// The choice so many steps from the current one, going round at either end.
pub fn cycle<T: Clone + PartialEq>(choices: &[T], current: &T, step: isize) -> T {
    let at = choices.iter().position(|choice| choice == current);
    let next = at.unwrap_or(0) as isize + step;
    choices[next.rem_euclid(choices.len() as isize) as usize].clone()
}
