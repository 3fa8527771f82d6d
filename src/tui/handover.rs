//! Chooses a value for the pager, the editor or the clipboard.

use serde_json::Value as Json;

use super::app::{App, Request};
use super::chores::Done;
use super::keys::{Action, Receiver};
use crate::answer::Detail;
use crate::answer::content::decoded;
use crate::base::text::{clip, safe_block};
use crate::render::text::Page;

/// The width of a page that is handed over whole.
const WIDTH: usize = 110;

pub struct Choice {
    pub name: String,
    pub preview: String,
    value: Json,
}

pub struct Picker {
    pub receiver: Receiver,
    /// After the page itself, which is the first choice.
    pub choices: Vec<Choice>,
    pub chosen: usize,
}

impl App {
    /// Where there is only the page, there is nothing to choose.
    pub(super) fn offer(&mut self, receiver: Receiver) {
        self.hold();
        let Some((turn, node)) = self.inspected().filter(|_| self.shows_tree()) else {
            return self.hand_over(receiver, None);
        };
        let store = self.snapshot.store.clone();
        self.start(move || {
            let record = Detail::of(turn.analysis().site(node), &store)
                .unwrap_or_default()
                .record;
            let of_events = record.events.into_iter().map(|event| {
                (
                    event.name,
                    if event.body.is_null() {
                        event.attributes.into()
                    } else {
                        event.body
                    },
                )
            });
            let choice = |(name, value): (String, Json)| Choice {
                name,
                preview: value
                    .as_str()
                    .map_or_else(|| clip(&value.to_string(), WIDTH), |text| clip(text, WIDTH)),
                value,
            };
            let mut choices: Vec<_> = record
                .attributes
                .into_iter()
                .chain(of_events)
                .map(choice)
                .collect();
            // The long ones are those that need another program.
            choices.sort_by_key(|choice| choice.preview.len() < 40);
            Done::Offered(Picker {
                receiver,
                choices,
                chosen: 0,
            })
        });
    }

    pub(super) fn pick(&mut self, action: Action) {
        let Some(mut picker) = self.picker.take() else {
            return;
        };
        match action {
            Action::Open | Action::Hand(_) => {
                return self.hand_over(
                    picker.receiver,
                    picker
                        .chosen
                        .checked_sub(1)
                        .map(|at| picker.choices.swap_remove(at).value),
                );
            }
            Action::Back | Action::Quit => return,
            Action::Move(rows) => {
                picker.chosen = picker
                    .chosen
                    .saturating_add_signed(rows)
                    .min(picker.choices.len())
            }
            _ => {}
        }
        self.picker = Some(picker);
    }

    /// With no value, it is the page that is in view.
    fn hand_over(&mut self, receiver: Receiver, value: Option<Json>) {
        let wanted = if self.shows_tree() {
            self.inspector_page()
        } else {
            self.document_page()
        };
        self.start(move || {
            let text = match value.as_ref().map(decoded) {
                Some(Json::String(text)) => text,
                Some(structure) => format!("{structure:#}\n"),
                None => {
                    let mut page = Page::new(WIDTH);
                    wanted
                        .into_iter()
                        .for_each(|wanted| (wanted.write)(&mut page));
                    page.to_text()
                }
            };
            // A pager may pass escapes on to the terminal, and so may a paste.
            let text = text
                .split('\t')
                .map(safe_block)
                .collect::<Vec<_>>()
                .join("\t");
            Done::Handed(match receiver {
                Receiver::Pager => Request::Page(text),
                Receiver::Editor => Request::Edit(text),
                Receiver::Clipboard => Request::Copy(text),
            })
        });
    }
}
