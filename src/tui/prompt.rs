//! The line at the bottom, when it asks for a search, a turn's number or a file's name.

use std::path::PathBuf;

use crossterm::event::{Event, KeyCode};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::app::App;
use super::chores::Done;
use super::tree::Position;
use crate::base::now;
use crate::base::units::local_time;
use crate::conversation::ConversationKey;
use crate::render::evidence::{Evidence, Form};
use crate::render::output::Output;

pub enum Purpose {
    Search(Before),
    Turn,
    Save { is_whole: bool, has_content: bool },
}

/// Where the user was, for when the search is given up.
pub struct Before {
    query: String,
    is_following: bool,
    place: Option<(ConversationKey, Position, [usize; 2])>,
}

pub struct Prompt {
    pub purpose: Purpose,
    pub input: Input,
    /// Why what is typed cannot be used yet.
    pub objection: Option<String>,
}

impl Prompt {
    /// What stands before the text, and the hint after it.
    pub fn labels(&self) -> (&'static str, String) {
        let (label, hint) = match self.purpose {
            Purpose::Search(_) => ("/", "text  tool:  model:  failed  tokens>10k"),
            Purpose::Turn => ("turn ", ""),
            Purpose::Save {
                has_content: true, ..
            } => ("save as ", ".md or .jsonl · with content (Tab)"),
            Purpose::Save {
                has_content: false, ..
            } => ("save as ", ".md or .jsonl · no content (Tab)"),
        };
        (label, self.objection.clone().unwrap_or_else(|| hint.into()))
    }
}

impl App {
    pub(super) fn ask(&mut self, purpose: Purpose, text: &str) {
        self.prompt = Some(Prompt {
            purpose,
            input: text.into(),
            objection: None,
        });
    }

    pub(super) fn ask_to_search(&mut self) {
        let place = self.tree.as_ref().map(|tree| {
            (
                tree.conversation.key,
                tree.cursor,
                [tree.cursor_line, self.list_line],
            )
        });
        let query = self.listing.query.clone();
        self.ask(
            Purpose::Search(Before {
                query: query.clone(),
                is_following: self.is_following,
                place,
            }),
            &query,
        );
    }

    fn go_back_to(&mut self, before: &Before) {
        self.listing.set_query(&before.query).ok();
        (self.is_following, self.selects_first) = (before.is_following, false);
        let Some((key, cursor, [cursor_line, list_line])) = before.place else {
            return;
        };
        let Some(conversation) = self.snapshot.get(key).cloned() else {
            return;
        };
        let tree = self.select(conversation);
        tree.go_to_entry(cursor.entry);
        tree.move_by(
            cursor
                .row
                .min(tree.rows(tree.cursor.entry).length.saturating_sub(1)) as isize,
        );
        (tree.cursor_line, self.list_line) = (cursor_line, list_line);
    }

    /// The name that is offered has nothing of the trace in it.
    pub(super) fn ask_to_save(&mut self, is_whole: bool) {
        self.hold();
        if self.tree.is_some() {
            self.ask(
                Purpose::Save {
                    is_whole,
                    has_content: true,
                },
                &local_time(now(), "trace-%Y%m%d-%H%M%S.md"),
            );
        }
    }

    pub(super) fn type_in(&mut self, event: &Event, key: KeyCode) {
        let Some(mut prompt) = self.prompt.take() else {
            return;
        };
        match (key, &mut prompt.purpose) {
            (KeyCode::Esc, Purpose::Search(before)) => return self.go_back_to(before),
            (KeyCode::Esc, _) => return,
            (KeyCode::Enter, purpose) => match self.confirm(purpose, prompt.input.value().trim()) {
                Ok(()) => return,
                Err(objection) => prompt.objection = Some(objection),
            },
            (KeyCode::Tab, Purpose::Save { has_content, .. }) => *has_content ^= true,
            (_, purpose) => {
                let is_changed = prompt
                    .input
                    .handle_event(event)
                    .is_some_and(|change| change.value);
                if is_changed {
                    let is_search = matches!(purpose, Purpose::Search(_));
                    prompt.objection = is_search
                        .then(|| self.listing.set_query(prompt.input.value()).err())
                        .flatten();
                    (self.selects_first, self.is_following) = (
                        self.selects_first || is_search,
                        self.is_following && !is_search,
                    );
                }
            }
        }
        self.prompt = Some(prompt);
    }

    fn confirm(&mut self, purpose: &Purpose, text: &str) -> Result<(), String> {
        match *purpose {
            Purpose::Search(_) => {
                self.listing.set_query(text)?;
                self.seeker.awaits_hit = !text.is_empty();
            }
            Purpose::Turn => {
                let number: u32 = text
                    .trim_start_matches('~')
                    .parse()
                    .map_err(|_| "type a number")?;
                let timeline = self.tree.as_ref().map_or(&[][..], |tree| &tree.timeline);
                let entry = timeline.iter().position(|entry| entry.has_number(number));
                self.go_to_entry(entry.ok_or("there is no such turn")?);
            }
            Purpose::Save {
                is_whole,
                has_content,
            } => {
                let in_home = text
                    .strip_prefix("~/")
                    .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
                let path = Some(in_home.unwrap_or_else(|| text.into()))
                    .filter(|path| path.file_name().is_some() && !path.exists() && text != "-");
                self.save(path.ok_or("name a new file")?, is_whole, has_content);
            }
        }
        Ok(())
    }

    fn save(&mut self, path: PathBuf, is_whole: bool, has_content: bool) {
        let Some(tree) = &self.tree else { return };
        let (conversation, timeline, at, store) = (
            tree.conversation.clone(),
            tree.timeline.clone(),
            tree.cursor.entry,
            self.snapshot.store.clone(),
        );
        let write = move || {
            let entries = if is_whole {
                &timeline[..]
            } else {
                timeline.get(at..=at).unwrap_or_default()
            };
            let mut out = Output::create(&path, false, &store)?;
            Evidence {
                conversation: &conversation,
                entries,
                has_content,
                store: &store,
            }
            .write(&mut out, Form::of(&path))?;
            out.finish().map(|()| format!("Saved {}", path.display()))
        };
        self.start(move || Done::Said(write().unwrap_or_else(|error| format!("✗ {error:#}"))));
    }
}
