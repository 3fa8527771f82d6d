//! Colours and signs. Only the terminal's own palette is used, so light and dark themes both work, and each
//! colour comes with a sign or a word.

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;

use crate::conversation::Mode;
use crate::rules::Severity;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = PLAIN.add_modifier(Modifier::BOLD);
pub const FAINT: Style = PLAIN.add_modifier(Modifier::DIM);
pub const ACCENT: Style = PLAIN.fg(Color::Cyan);
pub const HEADING: Style = ACCENT.add_modifier(Modifier::BOLD);
pub const GOOD: Style = PLAIN.fg(Color::Green);
pub const WARNING: Style = PLAIN.fg(Color::Yellow);
pub const BAD: Style = PLAIN.fg(Color::Red);
pub const MODEL: Style = PLAIN.fg(Color::Blue);
pub const TOOL: Style = PLAIN.fg(Color::Cyan);
pub const AGENT: Style = PLAIN.fg(Color::Magenta);
pub const HIGHLIGHT: Style = PLAIN
    .fg(Color::Yellow)
    .add_modifier(Modifier::REVERSED.union(Modifier::UNDERLINED));

pub fn styled(text: impl ToString, style: Style) -> Span<'static> {
    Span::styled(text.to_string(), style)
}

pub fn plain(text: impl ToString) -> Span<'static> {
    styled(text, PLAIN)
}

pub fn faint(text: impl ToString) -> Span<'static> {
    styled(text, FAINT)
}

pub fn strong(text: impl ToString) -> Span<'static> {
    styled(text, STRONG)
}

/// Single signs, joined where their style is the same.
pub fn runs(signs: &[(char, Style)]) -> Vec<Span<'static>> {
    let runs = signs.chunk_by(|(_, one), (_, next)| one == next);
    runs.map(|run| {
        styled(
            String::from_iter(run.iter().map(|(sign, _)| sign)),
            run[0].1,
        )
    })
    .collect()
}

pub fn of_severity(severity: Severity) -> (&'static str, Style) {
    match severity {
        Severity::Error => ("✗", BAD),
        Severity::Warning => ("⚠", WARNING),
        Severity::Note => ("·", FAINT),
    }
}

/// Advisory is the usual case, and so it is calm.
pub fn of_mode(mode: Mode) -> (&'static str, Style) {
    match mode {
        Mode::Authoritative => ("✓", GOOD),
        Mode::Advisory => ("~", PLAIN),
    }
}

/// What the terminal can show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Looks {
    pub no_colour: bool,
    pub ascii: bool,
}

/// The stand-in of the same width for one of our own signs.
pub fn ascii(sign: char) -> char {
    match sign {
        '─' | '–' | '−' => '-',
        '│' | '┃' | '▏' | '▎' => '|',
        '╭' | '╮' | '╰' | '╯' | '┌' | '├' | '┤' | '✓' => '+',
        '└' => '`',
        '█' | '▇' | '▆' => '#',
        '━' | '╸' | '╺' | '▅' | '▄' | '▃' | '‖' => '=',
        '▂' | '▁' => '_',
        '✗' | '×' => 'x',
        '⚠' => '!',
        '·' | '…' => '.',
        '●' | '•' | '◆' => '*',
        '○' | '◌' => 'o',
        '▸' | '→' | '›' | '≥' | '⏎' => '>',
        '←' => '<',
        '▾' | '↓' => 'v',
        '↑' | '▲' => '^',
        '▓' => '%',
        '▒' => '+',
        '░' => ':',
        '▚' => '\\',
        '▞' => '/',
        '▖' => ',',
        '↻' => '@',
        '¢' => 'c',
        '␀'..='␡' => '?',
        other => other,
    }
}
