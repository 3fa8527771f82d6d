//! The screen of a bare `tracetail`: what there is to open, and how to start.

use std::io::{self, IsTerminal};

use crossbeam_channel::select_biased;
use crossterm::event::{Event, KeyEventKind};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget};

use super::TerminalRequest;
use super::input::{self, KEYBOARD};
use super::keys::{self, Action};
use super::panes::{self, footer, frame};
use super::terminal::Screen;
use crate::render::text::style::{ACCENT, HEADING, Looks, faint, plain, strong, styled};

const WIDTH: u16 = 78;
const WAYS_TO_START: [(&str, &str); 4] = [
    (
        "tracetail run --watch -- python agent.py",
        "run and watch a program",
    ),
    ("tracetail listen", "receive OTLP on port 4318"),
    ("tracetail spans.jsonl", "follow a file or a folder"),
    ("tracetail --agents", "your coding agents' logs"),
];

/// Something that can be opened.
pub struct Offer {
    pub name: String,
    /// Such as its age and size, or its folder.
    pub note: String,
}

/// Returns the position of the offer that the user chose.
pub fn choose(offers: &[Offer], looks: Looks) -> anyhow::Result<Option<usize>> {
    let signals = input::signals()?;
    let mut screen = Screen::open()?;
    let mut chosen = 0;
    while io::stdout().is_terminal() {
        screen.draw(|frame| draw(frame, offers, chosen, looks))?;
        let action = select_biased! {
            recv(signals) -> request => {
                match request? {
                    TerminalRequest::Quit => break,
                    request => screen.serve(request)?,
                }
                None
            }
            recv(KEYBOARD.events) -> event => match event?? {
                Event::Key(key) if key.kind != KeyEventKind::Release => keys::action(key),
                _ => None,
            },
        };
        match action {
            Some(Action::Move(rows)) => {
                chosen = chosen
                    .saturating_add_signed(rows)
                    .min(offers.len().saturating_sub(1));
            }
            Some(Action::Open | Action::Right) => return Ok(Some(chosen)),
            Some(Action::Quit | Action::Back) => break,
            Some(Action::Suspend) => screen.serve(TerminalRequest::Suspend)?,
            Some(Action::Redraw) => screen.serve(TerminalRequest::Redraw)?,
            _ => {}
        }
    }
    Ok(None)
}

fn draw(screen: &mut Frame<'_>, offers: &[Offer], chosen: usize, looks: Looks) {
    let area = screen.area().centered_horizontally(Length(WIDTH));
    let buffer = screen.buffer_mut();
    let heights = [
        Fill(1),
        Length(2),
        Length(offers.len() as u16 + 2),
        Length(WAYS_TO_START.len() as u16 + 2),
        Length(1),
        Fill(2),
    ];
    let [_, title, list, ways, hints, _] = Layout::vertical(heights).areas(area);
    let name = vec![
        styled(" tracetail", HEADING),
        faint("  tail -f for AI agent traces"),
    ];
    frame::put(buffer, title, name, Vec::new());

    let padded = Margin::new(2, 1);
    frame::border(buffer, list, true, vec![strong("Open")]);
    let rows = offers
        .iter()
        .map(|offer| (vec![plain(&offer.name)], vec![faint(&offer.note)]));
    frame::list(buffer, list.inner(padded), rows, Some(chosen));

    frame::border(buffer, ways, false, vec![strong("Or start with")]);
    let lines = WAYS_TO_START.map(|(command, meaning)| {
        Line::from(vec![
            styled(format!("{command:44}"), ACCENT),
            faint(meaning),
        ])
    });
    Paragraph::new(lines.to_vec()).render(ways.inner(padded), buffer);
    let keys = footer::hint_spans(&["j/k move", "⏎ open", "q quit"], usize::MAX);
    frame::put(buffer, hints.inner(Margin::new(1, 0)), keys, Vec::new());
    panes::adapt(buffer, looks);
}
