//! Chooses a value for the pager, the editor or the clipboard.

use serde_json::Value as Json;

use super::app::{App, Request};
use super::keys::{Action, Receiver};
use crate::base::text::safe_block;
use crate::query::Detail;
use crate::query::content::decoded;
use crate::view::Page;

/// The width of a page that is handed over whole.
const WIDTH: usize = 110;

pub struct Picker {
    pub receiver: Receiver,
    /// After the page itself, which is the first choice.
    pub values: Vec<(String, Json)>,
    pub choice: usize,
}

impl App {
    /// Where there is only the page, there is nothing to choose.
    pub(super) fn offer(&mut self, receiver: Receiver) -> Option<Request> {
        self.hold();
        let span = self.inspected().filter(|_| self.shows_tree());
        let record = span
            .and_then(|(turn, node)| Detail::of(turn.analysis().site(node), &self.snapshot.store).ok())
            .unwrap_or_default()
            .record;
        let of_events = record
            .events
            .into_iter()
            .map(|event| (event.name, if event.body.is_null() { event.attributes.into() } else { event.body }));
        let mut values: Vec<_> = record.attributes.into_iter().chain(of_events).collect();
        // The long ones are those that need another program.
        values.sort_by_key(|(_, value)| {
            value.as_str().map_or(!value.is_array() && !value.is_object(), |text| text.len() < 40)
        });
        let has_choice = !values.is_empty();
        self.picker = Some(Picker { receiver, values, choice: 0 });
        if has_choice { None } else { self.pick(Action::Open) }
    }

    pub(super) fn pick(&mut self, action: Action) -> Option<Request> {
        let mut picker = self.picker.take()?;
        match action {
            Action::Open | Action::Hand(_) => return self.hand_over(&picker),
            Action::Back | Action::Quit => return None,
            Action::Move(rows) => picker.choice = picker.choice.saturating_add_signed(rows).min(picker.values.len()),
            _ => {}
        }
        self.picker = Some(picker);
        None
    }

    fn hand_over(&mut self, picker: &Picker) -> Option<Request> {
        let text = match picker.choice.checked_sub(1).map(|at| decoded(&picker.values[at].1)) {
            Some(Json::String(text)) => text,
            Some(structure) => format!("{structure:#}\n"),
            None => {
                let mut page = Page::new(WIDTH);
                (if self.shows_tree() { self.inspector_page() } else { self.document_page() }?.write)(&mut page);
                page.to_text()
            }
        };
        // A pager may pass escapes on to the terminal, and so may a paste.
        let text = text.split('\t').map(safe_block).collect::<Vec<_>>().join("\t");
        Some(match picker.receiver {
            Receiver::Pager => Request::Page(text),
            Receiver::Editor => Request::Edit(text),
            Receiver::Clipboard => {
                self.message = Some(format!("Copied {}.", crate::base::units::bytes(text.len() as u64)));
                Request::Copy(text)
            }
        })
    }
}
