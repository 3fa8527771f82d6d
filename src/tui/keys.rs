//! The one table of keys, which serves dispatch, the help and the manual.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::app::Tab;
use super::views::{VIEWS, View};
use crate::answer::FIELDS;
use crate::render::text::Page;
use crate::render::text::style::{ACCENT, plain, styled};

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// By so many rows.
    Move(isize),
    Scroll(isize),
    Left,
    Right,
    Open,
    Back,
    NextPane(isize),
    NextTurn(isize),
    NextConversation(isize),
    GoToTurn,
    NextFlag(bool),
    NextSet(bool),
    NextHit(bool),
    LatestFailure,
    Search,
    Sort,
    Follow,
    Show(View),
    Inspect(Tab),
    Plumbing,
    FoldAll,
    ZoomPane,
    ZoomTime(bool),
    FindingKey,
    Hand(Receiver),
    /// The whole conversation, or else the turn.
    Save(bool),
    Redraw,
    Suspend,
    Quit,
}

/// Who is handed a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receiver {
    Pager,
    Editor,
    Clipboard,
}

/// An action with its keys.
type Keyed = (&'static str, Action);
/// Actions that are explained together.
type Binding<Actions = &'static [Keyed]> = (Actions, &'static str);

const GROUPS: [(&str, &[Binding]); 5] = {
    use Action::*;
    [
        (
            "Move",
            &[
                (&[("j ↓", Move(1)), ("k ↑", Move(-1))], "down, up"),
                (
                    &[("PgDn ^d", Scroll(1)), ("PgUp ^u", Scroll(-1))],
                    "a page down, up",
                ),
                (
                    &[("g Home", Move(-isize::MAX)), ("G End", Move(isize::MAX))],
                    "first, last",
                ),
                (
                    &[("h ←", Left), ("l →", Right)],
                    "fold, unfold; in the inspector, change tab",
                ),
                (&[("Enter Space", Open)], "open, or fold and unfold"),
                (&[("Esc", Back)], "back; clear the search"),
                (
                    &[("Tab", NextPane(1)), ("S-Tab", NextPane(-1))],
                    "next, previous pane",
                ),
                (
                    &[("}", NextTurn(1)), ("{", NextTurn(-1))],
                    "next, previous turn",
                ),
                (
                    &[("J", NextConversation(1)), ("K", NextConversation(-1))],
                    "next, previous conversation",
                ),
                (&[(":", GoToTurn)], "go to a turn by its number"),
                (&[("f", Follow)], "follow the newest span, or stop"),
            ],
        ),
        (
            "Find",
            &[
                (
                    &[("]", NextFlag(false)), ("[", NextFlag(true))],
                    "next, previous flagged span",
                ),
                (
                    &[("s", NextSet(false)), ("S", NextSet(true))],
                    "next, previous sibling set",
                ),
                (&[("e", LatestFailure)], "the latest failure"),
                (&[("/", Search)], "search and filter"),
                (
                    &[("n", NextHit(false)), ("N", NextHit(true))],
                    "next, previous match",
                ),
                (
                    &[("c", Sort)],
                    "sort by cost, tokens, duration, findings, time",
                ),
            ],
        ),
        (
            "Views",
            &[
                (&[("x", FindingKey)], "mark a conversation"),
                (
                    &[("+ =", ZoomTime(true)), ("-", ZoomTime(false))],
                    "zoom the timeline in, out",
                ),
                (&[("p", Plumbing)], "the raw span tree, plumbing included"),
                (&[("Z", FoldAll)], "fold or unfold all turns"),
                (&[("z", ZoomPane)], "zoom the pane"),
            ],
        ),
        (
            "Inspect",
            &[
                (&[("i", Inspect(Tab::Summary))], "summary and findings"),
                (&[("m", Inspect(Tab::Messages))], "all that the model saw"),
                (
                    &[("a", Inspect(Tab::Attributes)), ("r", Inspect(Tab::Raw))],
                    "attributes, raw record",
                ),
                (
                    &[("o", Hand(Receiver::Pager)), ("O", Hand(Receiver::Editor))],
                    "open a value in $PAGER, $EDITOR",
                ),
                (&[("y", Hand(Receiver::Clipboard))], "copy a value"),
                (
                    &[("w", Save(false)), ("W", Save(true))],
                    "save the turn, the conversation",
                ),
            ],
        ),
        (
            "Program",
            &[
                (&[("^l", Redraw), ("^z", Suspend)], "redraw, suspend"),
                (&[("q ^c", Quit)], "quit"),
            ],
        ),
    ]
};

fn name(key: KeyEvent) -> Option<String> {
    let name = match key.code {
        _ if key.modifiers.contains(KeyModifiers::ALT)
            && !key.modifiers.contains(KeyModifiers::CONTROL) =>
        {
            return None;
        }
        KeyCode::Char(' ') => "Space",
        // Windows reports AltGr, which types brackets on many keyboards, as Control with Alt.
        KeyCode::Char(character) if key.modifiers == KeyModifiers::CONTROL => {
            return Some(format!("^{character}"));
        }
        KeyCode::Char(character) => return Some(character.into()),
        KeyCode::Down => "↓",
        KeyCode::Up => "↑",
        KeyCode::Left => "←",
        KeyCode::Right => "→",
        KeyCode::PageDown => "PgDn",
        KeyCode::PageUp => "PgUp",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::Enter => "Enter",
        KeyCode::Esc => "Esc",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "S-Tab",
        _ => return None,
    };
    Some(name.into())
}

/// Each binding under its heading. Every view brings its own.
fn groups() -> [(&'static str, Vec<Binding<Vec<Keyed>>>); 5] {
    GROUPS.map(|(group, bindings)| {
        let views = VIEWS
            .iter()
            .filter(|_| group == "Views")
            .map(|view| (vec![(view.keys, Action::Show(*view))], view.help));
        (
            group,
            views
                .chain(
                    bindings
                        .iter()
                        .map(|(actions, meaning)| (actions.to_vec(), *meaning)),
                )
                .collect(),
        )
    })
}

pub fn action(key: KeyEvent) -> Option<Action> {
    let name = name(key)?;
    let mut bound = groups()
        .into_iter()
        .flat_map(|(_, bindings)| bindings)
        .flat_map(|(actions, _)| actions);
    bound
        .find(|(keys, _)| keys.split(' ').any(|key| key == name))
        .map(|(_, action)| action)
}

pub fn help(page: &mut Page) {
    let entry = |page: &mut Page, keys: &str, meaning: &str| {
        page.hanging(styled(format!("{keys:22}"), ACCENT), [plain(meaning)])
    };
    for (group, bindings) in groups() {
        page.heading(group);
        for (actions, meaning) in bindings {
            entry(
                page,
                &actions
                    .iter()
                    .map(|(keys, _)| *keys)
                    .collect::<Vec<_>>()
                    .join(", "),
                meaning,
            );
        }
    }
    page.heading("Search");
    FIELDS
        .iter()
        .for_each(|(example, meaning)| entry(page, example, meaning));
}

/// The manual's tables of keys and of search terms.
pub fn manual() -> [String; 2] {
    let row = |(actions, meaning): Binding<Vec<Keyed>>| {
        let keys = actions
            .iter()
            .map(|(keys, _)| format!("`{}`", keys.replace(' ', "` `")));
        format!("| {} | {meaning} |\n", keys.collect::<Vec<_>>().join(", "))
    };
    let terms = FIELDS
        .iter()
        .map(|(example, meaning)| format!("| `{example}` | {meaning} |\n"));
    [
        groups()
            .into_iter()
            .flat_map(|(_, bindings)| bindings)
            .map(row)
            .collect(),
        terms.collect(),
    ]
}
