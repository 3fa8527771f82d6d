//! Chooses a value for the pager, the editor or the clipboard.

use std::sync::Arc;

use serde_json::Value as Json;

use super::App;
use super::arrangement::Tab;
use super::jobs::{Done, TerminalRequest};
use super::keys::Action;
use super::prompt::Dialog;
use super::scroll::LazyPage;
use super::views::Body;
use crate::answer::Detail;
use crate::answer::content::decoded;
use crate::answer::place::Place;
use crate::answer::request_body::RequestBody;
use crate::answer::transcript::Subject;
use crate::base::text::{clip, safe_block};
use crate::conversation::Conversation;
use crate::ingest::source::Store;
use crate::render::text::Page;
use crate::render::text::style::Looks;
use crate::render::{report, show};
use crate::trace::NodeRef;

/// The width of a page that is handed over whole.
const WIDTH: usize = 110;
/// A shorter value can be read on the screen, and so is listed last.
const LONG_VALUE: usize = 40;

/// Who is handed a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Pager,
    Editor,
    Clipboard,
}

pub struct Choice {
    pub name: String,
    pub preview: String,
    /// `None` stands for the page that is in view.
    value: Option<Json>,
}

impl Choice {
    fn of(name: String, value: Json) -> Self {
        let preview = match &value {
            Json::String(text) => clip(text, WIDTH),
            other => clip(&other.to_string(), WIDTH),
        };
        Self {
            name,
            preview,
            value: Some(decoded(&value)),
        }
    }
}

pub struct Picker {
    pub destination: Destination,
    pub choices: Vec<Choice>,
    pub chosen: usize,
}

impl Dialog {
    /// Acts in the picker. Returns the choice, once it is made.
    pub fn pick(&mut self, action: Action) -> Option<(Destination, Option<Json>)> {
        let picker = self.picker.as_mut()?;
        match action {
            Action::Open | Action::Hand(_) => {
                let choice = (
                    picker.destination,
                    picker.choices[picker.chosen].value.take(),
                );
                self.picker = None;
                return Some(choice);
            }
            Action::Back | Action::Quit => self.picker = None,
            Action::Move(rows) => {
                let next = picker.chosen.saturating_add_signed(rows);
                picker.chosen = next.min(picker.choices.len() - 1);
            }
            _ => {}
        }
        None
    }
}

fn choices_of(span: NodeRef<'_>, store: &Store) -> Vec<Choice> {
    let record = Detail::of(span, store).unwrap_or_default().record;
    let mut choices = Vec::new();
    for (key, value) in record.attributes {
        choices.push(Choice::of(key, value));
    }
    for event in record.events {
        let value = match event.body {
            Json::Null => event.attributes.into(),
            body => body,
        };
        choices.push(Choice::of(event.name, value));
    }
    choices.sort_by_key(|choice| choice.preview.len() < LONG_VALUE);
    let page = Choice {
        name: "all of the inspector's page".into(),
        preview: String::new(),
        value: None,
    };
    choices.insert(0, page);
    choices
}

/// `None` for a span that is no request, or whose messages were not captured.
fn request_body(conversation: &Conversation, place: &Place, store: &Store) -> Option<Choice> {
    let request = RequestBody::of(conversation, place, None, store).ok()?;
    Some(Choice {
        name: "the request, as its provider's JSON body".into(),
        preview: request.gaps.join("; "),
        value: Some(request.body),
    })
}

fn transcript(conversation: &Arc<Conversation>, store: &Store) -> String {
    let looks = Looks {
        no_colour: true,
        ascii: false,
    };
    let mut text = Vec::new();
    match show::write_text(
        &mut text,
        &Subject::of(conversation),
        store,
        &Page::new(WIDTH),
        looks,
    ) {
        Ok(_) => String::from_utf8_lossy(&text).into_owned(),
        Err(error) => format!("{error:#}"),
    }
}

impl App {
    /// Where there is only the page, there is nothing to choose.
    pub(super) fn offer(&mut self, destination: Destination) {
        self.hold();
        let (Body::Tree, Some(place)) = (self.body(), self.inspected()) else {
            return self.hand_over(destination, None);
        };
        let store = self.data.snapshot.store.clone();
        let request = self.selected().zip(self.inspected_in(Tab::Messages));
        self.jobs.start(&mut self.dialog, move || {
            let mut choices = place.look(|span| choices_of(span, &store));
            if let Some((conversation, request)) = request
                && let Some(body) = request_body(&conversation, &request, &store)
            {
                choices.insert(1, body);
            }
            Done::Offered(Picker {
                destination,
                choices,
                chosen: 0,
            })
        });
    }

    /// A writer of its text, which may take a while.
    fn page_in_view(&self) -> Option<Box<dyn FnOnce() -> String + Send>> {
        let draft = match self.body() {
            Body::Tree => self.inspector_draft()?,
            Body::Page(draft) => draft(self)?,
            Body::Costs => {
                let table = self.costs.table()?.clone();
                LazyPage::new((), (), move |page| {
                    report::write_groups(page, &table.groups, usize::MAX)
                })
            }
            Body::Transcript => {
                let conversation = self.selected()?;
                let store = self.data.snapshot.store.clone();
                return Some(Box::new(move || transcript(&conversation, &store)));
            }
        };
        Some(Box::new(move || {
            let mut page = Page::new(WIDTH);
            (draft.write)(&mut page);
            page.to_text()
        }))
    }

    /// With no value, it is the page that is in view.
    pub(super) fn hand_over(&mut self, destination: Destination, value: Option<Json>) {
        let page = self.page_in_view();
        self.jobs.start(&mut self.dialog, move || {
            let text = match value {
                Some(Json::String(text)) => text,
                Some(structure) => format!("{structure:#}\n"),
                None => page.map(|write| write()).unwrap_or_default(),
            };
            // A pager may pass escapes on to the terminal, and so may a paste. Tabs are harmless, and code needs them.
            let pieces: Vec<_> = text.split('\t').map(safe_block).collect();
            let text = pieces.join("\t");
            Done::Handed(match destination {
                Destination::Pager => TerminalRequest::Page(text),
                Destination::Editor => TerminalRequest::Edit(text),
                Destination::Clipboard => TerminalRequest::Copy(text),
            })
        });
    }
}
