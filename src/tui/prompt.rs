//! The line at the bottom, when it asks for a search, a turn's number or a file's name.

use std::path::Path;

use crossterm::event::{Event, KeyCode};
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::app::{App, Request};
use crate::base::units::local_time;
use crate::classify::Presence;
use crate::report::evidence::{Evidence, Form};
use crate::report::output::Output;

pub enum Purpose {
    Search { before: String },
    Turn,
    Save { is_whole: bool, has_content: bool },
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
            Purpose::Search { .. } => ("/", "text  tool:  model:  failed  tokens>10k"),
            Purpose::Turn => ("turn ", ""),
            Purpose::Save { has_content: true, .. } => ("save as ", ".md or .jsonl · with content (Tab)"),
            Purpose::Save { has_content: false, .. } => ("save as ", ".md or .jsonl · no content (Tab)"),
        };
        (label, self.objection.clone().unwrap_or_else(|| hint.into()))
    }
}

impl App {
    pub(super) fn ask(&mut self, purpose: Purpose, text: &str) {
        self.prompt = Some(Prompt { purpose, input: text.into(), objection: None });
    }

    /// The name that is offered has nothing of the trace in it.
    pub(super) fn ask_to_save(&mut self, is_whole: bool) {
        self.hold();
        if self.tree.is_some() {
            self.ask(
                Purpose::Save { is_whole, has_content: true },
                &local_time(crate::base::now(), "trace-%Y%m%d-%H%M%S.md"),
            );
        }
    }

    pub(super) fn type_in(&mut self, event: &Event) -> Option<Request> {
        let mut prompt = self.prompt.take()?;
        match (event.as_key_event()?.code, &mut prompt.purpose) {
            (KeyCode::Esc, Purpose::Search { before }) => return self.listing.set_query(before).err().and(None),
            (KeyCode::Esc, _) => return None,
            (KeyCode::Enter, purpose) => {
                prompt.objection = Some(self.confirm(purpose, prompt.input.value().trim()).err()?)
            }
            (KeyCode::Tab, Purpose::Save { has_content, .. }) => *has_content ^= true,
            (_, purpose) => {
                let is_changed = prompt.input.handle_event(event).is_some_and(|change| change.value);
                if is_changed {
                    let is_search = matches!(purpose, Purpose::Search { .. });
                    prompt.objection = is_search.then(|| self.listing.set_query(prompt.input.value()).err()).flatten();
                    (self.selects_first, self.is_following) =
                        (self.selects_first || is_search, self.is_following && !is_search);
                }
            }
        }
        self.prompt = Some(prompt);
        None
    }

    fn confirm(&mut self, purpose: &Purpose, text: &str) -> Result<(), String> {
        match *purpose {
            Purpose::Search { .. } => {
                self.listing.set_query(text)?;
                self.seeker.awaits_hit = !text.is_empty();
            }
            Purpose::Turn => {
                let number: u32 = text.trim_start_matches('~').parse().map_err(|_| "type a number")?;
                let timeline = self.tree.as_ref().map_or(&[][..], |tree| &tree.timeline);
                let entry = timeline.iter().position(|entry| {
                    entry.number.value() == number && !matches!(entry.presence, Presence::Missing(_))
                });
                self.go_to_entry(entry.ok_or("there is no such turn")?);
            }
            Purpose::Save { is_whole, has_content } => {
                self.save(Path::new(text), is_whole, has_content)
                    .map_err(|error| format!("{error:#}").replace("; --force replaces it", ""))?;
                self.message = Some(format!("Saved {text}"));
            }
        }
        Ok(())
    }

    fn save(&self, path: &Path, is_whole: bool, has_content: bool) -> anyhow::Result<()> {
        anyhow::ensure!(path.file_name().is_some() && !path.exists() && path != Path::new("-"), "name a new file");
        let Some(tree) = &self.tree else { return Ok(()) };
        let entries = if is_whole {
            &tree.timeline[..]
        } else {
            tree.timeline.get(tree.cursor.entry..=tree.cursor.entry).unwrap_or_default()
        };
        let (store, mut out) = (&*self.snapshot.store, Output::create(path, false, &self.snapshot.store)?);
        Evidence { conversation: &tree.conversation, entries, has_content, store }.write(&mut out, Form::of(path))?;
        out.finish()
    }
}
