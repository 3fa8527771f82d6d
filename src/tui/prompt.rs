//! What the explorer says and asks on its bottom line: a search, a turn's number, an attribute or a file's name.

use crossterm::event::{Event, KeyCode, KeyEvent};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::app::{App, Tracking};
use super::arrangement::Pane;
use super::history::History;
use super::open_external::Picker;
use super::save::Saving;
use super::tree::{Selection, Tree};
use super::views::View;
use crate::conversation::ConversationKey;

#[derive(Default)]
pub struct Dialog {
    pub prompt: Option<Prompt>,
    pub picker: Option<Picker>,
    /// Shown until the next key.
    pub message: Option<String>,
    pub history: History,
}

impl Dialog {
    pub fn say(&mut self, message: impl Into<String>) {
        self.message = Some(message.into());
    }

    pub fn ask(&mut self, purpose: Purpose, text: &str) {
        self.prompt = Some(Prompt {
            purpose,
            input: text.into(),
            objection: None,
        });
    }

    pub fn is_open(&self) -> bool {
        self.prompt.is_some() || self.picker.is_some()
    }
}

pub enum Purpose {
    Search(Searching),
    Turn,
    GroupBy,
    Save(Saving),
}

/// With where the user was, for when the search is given up.
pub struct Searching {
    query: String,
    tracking: Tracking,
    bookmark: Option<ViewBookmark>,
    /// How many searches back the text is from; 0 for what was there at first.
    recalled: usize,
}

struct ViewBookmark {
    conversation: ConversationKey,
    selection: Option<Selection>,
    tree_line: usize,
    list_line: usize,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
    /// Why what is typed cannot be used yet.
    pub objection: Option<String>,
}

impl Prompt {
    /// What stands before the text.
    pub fn label(&self) -> &'static str {
        match self.purpose {
            Purpose::Search(_) => "/",
            Purpose::Turn => "turn ",
            Purpose::GroupBy => "cost by ",
            Purpose::Save(_) => "save as ",
        }
    }

    pub fn hint(&self) -> &'static str {
        match &self.purpose {
            Purpose::Search(_) => "text  tool:  model:  failed  tokens>10k  ↑ earlier",
            Purpose::Turn => "3, or 3.24 for its step 24",
            Purpose::GroupBy => "any attribute, such as service.name",
            Purpose::Save(saving) if saving.has_content => {
                ".md, .html or .jsonl · with content (Tab)"
            }
            Purpose::Save(_) => ".md, .html or .jsonl · no content (Tab)",
        }
    }
}

impl App {
    pub(super) fn ask_to_search(&mut self) {
        let searching = Searching {
            query: self.listing.query.clone(),
            tracking: self.tracking,
            bookmark: self.tree.as_ref().map(|tree| ViewBookmark {
                conversation: tree.conversation.key,
                selection: tree.selection(),
                tree_line: tree.window.cursor_line,
                list_line: self.listing.window.cursor_line,
            }),
            recalled: 0,
        };
        self.dialog
            .ask(Purpose::Search(searching), &self.listing.query);
    }

    fn give_up(&mut self, searching: &Searching) {
        self.listing.set_query(&searching.query).ok();
        self.tracking = searching.tracking;
        let Some(bookmark) = &searching.bookmark else {
            return;
        };
        let Some(conversation) = self.data.snapshot.get(bookmark.conversation).cloned() else {
            return;
        };
        self.listing.window.cursor_line = bookmark.list_line;
        let tree = self.select(conversation);
        let found = bookmark
            .selection
            .and_then(|selection| tree.find(selection));
        tree.cursor = found.unwrap_or_default();
        tree.window.cursor_line = bookmark.tree_line;
    }

    pub(super) fn type_in(&mut self, key: KeyEvent) {
        let Some(mut prompt) = self.dialog.prompt.take() else {
            return;
        };
        let before = prompt.input.value().to_owned();
        match (key.code, &mut prompt.purpose) {
            (KeyCode::Esc, Purpose::Search(searching)) => return self.give_up(searching),
            (KeyCode::Esc, _) => return,
            (KeyCode::Enter, purpose) => match self.confirm(purpose, before.trim()) {
                Ok(()) => return,
                Err(objection) => prompt.objection = Some(objection),
            },
            (KeyCode::Tab, Purpose::Save(saving)) => saving.has_content = !saving.has_content,
            (KeyCode::Up | KeyCode::Down, Purpose::Search(searching)) => {
                let step = if key.code == KeyCode::Up { 1 } else { -1 };
                if let Some(query) = searching.recall(&self.dialog.history, step) {
                    prompt.input = query.into();
                }
            }
            _ => _ = prompt.input.handle_event(&Event::Key(key)),
        }
        if prompt.input.value() != before {
            prompt.objection = None;
            if matches!(prompt.purpose, Purpose::Search(_)) {
                prompt.objection = self.listing.set_query(prompt.input.value()).err();
                self.tracking = Tracking::First;
            }
        }
        self.dialog.prompt = Some(prompt);
    }

    fn confirm(&mut self, purpose: &Purpose, text: &str) -> Result<(), String> {
        match purpose {
            Purpose::Search(_) => {
                self.listing.set_query(text)?;
                self.dialog.history.add(text);
                self.seeker.awaits_hit = !text.is_empty();
            }
            Purpose::Turn => {
                let tree = self.tree.as_mut().ok_or("there is no such turn")?;
                go_to_number(tree, text)?;
                self.hold();
                self.arrangement.focus = Pane::Main;
            }
            Purpose::GroupBy if text.is_empty() => return Err("type an attribute's key".into()),
            Purpose::GroupBy => {
                self.costs.key = text.into();
                self.arrangement.show(View::COST);
            }
            Purpose::Save(saving) => self.save(*saving, text)?,
        }
        Ok(())
    }
}

/// `3` is a turn, `3.24` one of its steps, and `.24` a step of the turn that has the cursor.
fn go_to_number(tree: &mut Tree, text: &str) -> Result<(), &'static str> {
    let parse = |digits: &str| {
        digits
            .parse::<u32>()
            .map_err(|_| "type 3, or 3.24 for a step")
    };
    let (turn, step) = match text.trim_start_matches('~').split_once('.') {
        Some((turn, step)) => (turn, Some(parse(step)?)),
        None => (text.trim_start_matches('~'), None),
    };
    let entry = if turn.is_empty() && step.is_some() {
        tree.cursor.entry
    } else {
        let number = parse(turn)?;
        let found = tree
            .timeline
            .iter()
            .position(|entry| entry.has_number(number));
        found.ok_or("there is no such turn")?
    };
    match step {
        Some(step) => tree
            .go_to_step(entry, step)
            .then_some(())
            .ok_or("there is no such step"),
        None => {
            tree.go_to_entry(entry);
            Ok(())
        }
    }
}

impl Searching {
    /// Steps back in the history, or forth. `None` at either end.
    fn recall(&mut self, history: &History, step: isize) -> Option<String> {
        let recalled = self.recalled.checked_add_signed(step)?;
        let query = match recalled {
            0 => &self.query,
            _ => history.recall(recalled - 1)?,
        };
        self.recalled = recalled;
        Some(query.to_owned())
    }
}
