//! The explorer on a screen in memory.

use std::path::Path;
use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use tracetail::Snapshot;
use tracetail::render::text::style::Looks;
use tracetail::tui::{App, InputSource, TerminalRequest};

pub struct Explorer {
    app: App,
    terminal: Terminal<TestBackend>,
    /// The backend's own copy keeps what a wide character has covered.
    frame: Buffer,
    /// How many keys were pressed, typed text aside.
    pub keys: usize,
    pub requests: Vec<TerminalRequest>,
}

impl Explorer {
    pub fn new(size: [u16; 2], looks: Looks) -> Self {
        let app = App::new(
            InputSource::of(&["spans.jsonl".into()]),
            looks,
            Default::default(),
            "",
        );
        Self {
            app,
            terminal: Terminal::new(TestBackend::new(size[0], size[1])).unwrap(),
            frame: Buffer::default(),
            keys: 0,
            requests: Vec::new(),
        }
    }

    pub fn open(size: [u16; 2], paths: &[impl AsRef<Path>]) -> Self {
        let mut explorer = Self::new(size, Looks::default());
        explorer.show(super::load(paths));
        explorer
    }

    pub fn show(&mut self, snapshot: impl Into<Arc<Snapshot>>) -> &mut Self {
        self.app.set_snapshot(snapshot.into());
        self.draw()
    }

    fn draw(&mut self) -> &mut Self {
        self.app
            .complete(self.terminal.size().unwrap().into(), super::PATIENCE);
        self.requests.extend(self.app.take_requests());
        self.frame = self
            .terminal
            .draw(|frame| self.app.draw(frame))
            .unwrap()
            .buffer
            .clone();
        self
    }

    pub fn resize(&mut self, [width, height]: [u16; 2]) -> &mut Self {
        self.terminal.backend_mut().resize(width, height);
        self.draw()
    }

    fn send(&mut self, event: Event) -> &mut Self {
        self.app.handle(&event);
        self.draw()
    }

    /// Keys with spaces between them.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            let named = [
                ("Enter", KeyCode::Enter),
                ("Esc", KeyCode::Esc),
                ("Tab", KeyCode::Tab),
                ("S-Tab", KeyCode::BackTab),
                ("PgDn", KeyCode::PageDown),
                ("PgUp", KeyCode::PageUp),
                ("Back", KeyCode::Backspace),
                ("Up", KeyCode::Up),
                ("Down", KeyCode::Down),
            ];
            let code = named
                .into_iter()
                .find(|(name, _)| *name == key)
                .map_or_else(|| KeyCode::Char(key.parse().unwrap()), |(_, code)| code);
            self.keys += 1;
            self.send(Event::Key(code.into()));
        }
        self
    }

    pub fn type_in(&mut self, text: &str) -> &mut Self {
        for character in text.chars() {
            self.send(Event::Key(KeyCode::Char(character).into()));
        }
        self
    }

    pub fn clear_prompt(&mut self) -> &mut Self {
        self.send(Event::Key(KeyEvent::new(
            KeyCode::Char('u'),
            KeyModifiers::CONTROL,
        )))
    }

    pub fn mouse(&mut self, kind: MouseEventKind, [column, row]: [u16; 2]) -> &mut Self {
        self.send(Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }))
    }

    pub fn buffer(&self) -> &Buffer {
        &self.frame
    }

    pub fn screen(&self) -> String {
        let line = |row: &[ratatui::buffer::Cell]| {
            let mut hidden = 0;
            let shown = row.iter().map(|cell| cell.symbol()).filter(|symbol| {
                let is_shown = hidden == 0;
                hidden = if is_shown {
                    tracetail::base::text::width(symbol).max(1)
                } else {
                    hidden
                } - 1;
                is_shown
            });
            shown.collect::<String>() + "\n"
        };
        self.buffer()
            .content
            .chunks(self.buffer().area.width.into())
            .map(line)
            .collect()
    }

    /// The column and row at which some text starts.
    pub fn find(&self, text: &str) -> [u16; 2] {
        let screen = self.screen();
        let mut places = screen.lines().enumerate().filter_map(|(row, line)| {
            Some([
                tracetail::base::text::width(&line[..line.find(text)?]) as u16,
                row as u16,
            ])
        });
        places
            .next()
            .unwrap_or_else(|| panic!("no `{text}` in:\n{screen}"))
    }

    /// The row of the main pane that has the cursor, and how far down the screen it is.
    pub fn cursor(&self) -> (String, usize) {
        let screen = self.screen();
        let has_list = screen.lines().any(|line| line.contains("╮╭"));
        for (at, line) in screen.lines().enumerate() {
            let main_pane = match line.char_indices().nth(if has_list { 3 } else { 0 }) {
                Some((start, _)) => &line[start..],
                None => continue,
            };
            if let Some(start) = main_pane.find(['›', '▎']) {
                return (main_pane[start..].to_owned(), at);
            }
        }
        panic!("no cursor in:\n{screen}")
    }

    #[track_caller]
    pub fn has(&mut self, parts: &[&str]) -> &mut Self {
        super::assert_has(&self.screen(), parts);
        self
    }

    #[track_caller]
    pub fn lacks(&mut self, parts: &[&str]) -> &mut Self {
        super::assert_lacks(&self.screen(), parts);
        self
    }

    #[track_caller]
    pub fn is_on(&mut self, text: &str) -> &mut Self {
        assert!(
            self.cursor().0.contains(text),
            "the cursor is not on `{text}`:\n{}",
            self.screen()
        );
        self
    }
}
