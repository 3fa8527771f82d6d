//! The one table of keys, which serves dispatch, the help and the manual.

use std::sync::LazyLock;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::arrangement::Tab;
use super::open_external::Destination;
use super::save::SavedPart;
use super::scroll::{TO_END, TO_START};
use super::views::{VIEWS, View};
use crate::answer::FIELDS;
use crate::answer::flags::Direction::{self, Backward, Forward};
use crate::render::text::Page;
use crate::render::text::style::{ACCENT, plain, styled};

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// By so many rows.
    Move(isize),
    /// By so many pages.
    Scroll(isize),
    Left,
    Right,
    Open,
    Back,
    NextPane(isize),
    NextCall(Direction),
    NextTurn(isize),
    NextConversation(isize),
    GoToTurn,
    NextFlag(Direction),
    NextSet(Direction),
    NextHit(Direction),
    Problems,
    LatestFailure,
    FirstFailure,
    Search,
    Sort,
    GroupBy,
    Follow,
    Show(View),
    Inspect(Tab),
    Plumbing,
    FoldAll,
    ZoomPane,
    ZoomTime(i32),
    Mark,
    Hand(Destination),
    Save(SavedPart),
    Redraw,
    Suspend,
    Quit,
}

/// Actions that are explained together, each with its keys. Keys are separated by spaces.
struct Binding {
    actions: Vec<(&'static str, Action)>,
    meaning: &'static str,
}

fn bind<const N: usize>(actions: [(&'static str, Action); N], meaning: &'static str) -> Binding {
    Binding {
        actions: actions.into(),
        meaning,
    }
}

/// The bindings under their headings. Every view brings its own.
static GROUPS: LazyLock<[(&str, Vec<Binding>); 5]> = LazyLock::new(|| {
    use Action::*;
    let moving = vec![
        bind([("j ↓", Move(1)), ("k ↑", Move(-1))], "down, up"),
        bind(
            [("PgDn ^d", Scroll(1)), ("PgUp ^u", Scroll(-1))],
            "a page down, up",
        ),
        bind(
            [("g Home", Move(TO_START)), ("G End", Move(TO_END))],
            "first, last",
        ),
        bind(
            [("h ←", Left), ("l →", Right)],
            "fold, unfold; in the inspector and the cost view, change tab",
        ),
        bind([("Enter Space", Open)], "open, or fold and unfold"),
        bind([("Esc", Back)], "back; clear the search"),
        bind(
            [("Tab", NextPane(1)), ("S-Tab", NextPane(-1))],
            "next, previous pane",
        ),
        bind(
            [(".", NextCall(Forward)), (",", NextCall(Backward))],
            "next, previous tool call",
        ),
        bind(
            [("}", NextTurn(1)), ("{", NextTurn(-1))],
            "next, previous turn",
        ),
        bind(
            [("J", NextConversation(1)), ("K", NextConversation(-1))],
            "next, previous conversation",
        ),
        bind(
            [(":", GoToTurn)],
            "go to a turn by its number, or to a step: 1.24",
        ),
        bind([("f", Follow)], "follow the newest span, or stop"),
    ];
    let finding = vec![
        bind(
            [("!", Problems)],
            "the problems; Enter goes to an example, and n to the next",
        ),
        bind(
            [("e", LatestFailure)],
            "the latest failure; again, the one before",
        ),
        bind([("E", FirstFailure)], "the first failure of this turn"),
        bind(
            [("]", NextFlag(Forward)), ("[", NextFlag(Backward))],
            "next, previous failure or finding",
        ),
        bind(
            [("s", NextSet(Forward)), ("S", NextSet(Backward))],
            "next, previous parallel calls",
        ),
        bind([("/", Search)], "search and filter"),
        bind(
            [("n", NextHit(Forward)), ("N", NextHit(Backward))],
            "next, previous match or occurrence",
        ),
        bind(
            [("c", Sort)],
            "sort by cost, tokens, duration, findings, failures, time",
        ),
    ];
    let mut viewing: Vec<_> = VIEWS
        .iter()
        .map(|view| bind([(view.keys, Show(*view))], view.help))
        .collect();
    viewing.extend([
        bind([("b", GroupBy)], "cost by any attribute"),
        bind([("x", Mark)], "mark a conversation"),
        bind(
            [("+ =", ZoomTime(1)), ("-", ZoomTime(-1))],
            "zoom the timeline in, out",
        ),
        bind(
            [("p", Plumbing)],
            "all spans, with HTTP requests and framework steps",
        ),
        bind(
            [("Z", FoldAll)],
            "fold or unfold all turns, or all long results",
        ),
        bind([("z", ZoomPane)], "zoom the pane"),
    ]);
    let inspecting = vec![
        bind([("i", Inspect(Tab::Summary))], "summary and findings"),
        bind(
            [("m", Inspect(Tab::Messages))],
            "all that the model saw, word for word",
        ),
        bind(
            [("C", Inspect(Tab::Changes))],
            "what changed in the prompt, and why it missed the cache",
        ),
        bind(
            [("a", Inspect(Tab::Attributes)), ("r", Inspect(Tab::Raw))],
            "attributes, raw record",
        ),
        bind(
            [
                ("o", Hand(Destination::Pager)),
                ("O", Hand(Destination::Editor)),
            ],
            "open a value in $PAGER, $EDITOR",
        ),
        bind(
            [("y", Hand(Destination::Clipboard))],
            "copy a value, or a request as its JSON body",
        ),
        bind(
            [
                ("w", Save(SavedPart::Turn)),
                ("W", Save(SavedPart::Conversation)),
            ],
            "save the turn, the conversation",
        ),
    ];
    let program = vec![
        bind([("^l", Redraw), ("^z", Suspend)], "redraw, suspend"),
        bind([("q ^c", Quit)], "quit"),
    ];
    [
        ("Move", moving),
        ("Find", finding),
        ("Views", viewing),
        ("Inspect", inspecting),
        ("Program", program),
    ]
});

fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|(_, bindings)| bindings)
}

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

pub fn action(key: KeyEvent) -> Option<Action> {
    let name = name(key)?;
    let mut actions = bindings().flat_map(|binding| &binding.actions);
    let (_, action) = actions.find(|(keys, _)| keys.split(' ').any(|key| key == name))?;
    Some(*action)
}

const SIGNS: [(&str, &str); 11] = [
    (
        "✓",
        "authoritative: the trace is a full record of what happened",
    ),
    (
        "~",
        "advisory: the trace is a good guide, and v says what it lacks",
    ),
    (
        "~2",
        "the second turn by start time; the trace gives it no number",
    ),
    ("●", "running"),
    ("✗ ⚠ ·", "a failure or an error, a warning, a note"),
    (
        "✗1 ↻2",
        "one failure that lasted, and two that a retry made good",
    ),
    ("↻2", "after a call: it took two attempts"),
    (
        "1,421→88",
        "input and output tokens; in parentheses, they are not in the total",
    ),
    ("90%", "the share of a prompt that came from the cache"),
    ("+640", "the tokens that a call added to the next prompt"),
    (
        "≥",
        "at least: some usage is missing, or some model has no price",
    ),
];

pub fn help(page: &mut Page) {
    let entry = |page: &mut Page, keys: &str, meaning: &str| {
        page.hanging(styled(format!("{keys:22}"), ACCENT), [plain(meaning)])
    };
    for (group, bindings) in GROUPS.iter() {
        page.heading(group);
        for binding in bindings {
            let keys: Vec<_> = binding.actions.iter().map(|(keys, _)| *keys).collect();
            entry(page, &keys.join(", "), binding.meaning);
        }
    }
    page.heading("Signs");
    for (sign, meaning) in SIGNS {
        entry(page, sign, meaning);
    }
    page.heading("Search");
    for (example, meaning) in FIELDS {
        entry(page, example, meaning);
    }
}

/// The rows of the manual's table of keys.
pub fn manual() -> Vec<String> {
    let row = |binding: &Binding| {
        let quoted = |(keys, _): &(&str, Action)| format!("`{}`", keys.replace(' ', "` `"));
        let keys: Vec<_> = binding.actions.iter().map(quoted).collect();
        format!("| {} | {} |\n", keys.join(", "), binding.meaning)
    };
    bindings().map(row).collect()
}
