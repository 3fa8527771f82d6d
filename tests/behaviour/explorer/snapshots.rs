//! Each screen, whole. `cargo insta review` shows what a change does to them.

use regex::{Captures, Regex};

use super::debugging::{long_turn, open, shop};
use crate::support::spans::Span;

/// Ages, dates and times depend on when and where the tests run, so their digits become `#`.
fn assert_screen(name: &str, size: [u16; 2], spans: &[Span], keys: &str) {
    let (mut explorer, _folder) = open(size, spans);
    let screen = explorer.press(keys).screen();
    let moments = Regex::new(r"\d{4}d|Nov \d\d \d\d:\d\d|[\d-]{10} [\d:.]+").unwrap();
    let timeless = moments.replace_all(&screen, |found: &Captures<'_>| {
        found[0].replace(|sign: char| sign.is_ascii_digit(), "#")
    });
    let lines: Vec<_> = timeless.lines().map(str::trim_end).collect();
    insta::assert_snapshot!(name, lines.join("\n"));
}

macro_rules! screens {
    ($($name:ident: $size:expr, $spans:expr, $keys:literal;)*) => {$(
        #[test]
        fn $name() {
            assert_screen(stringify!($name), $size, &$spans, $keys);
        }
    )*};
}

screens! {
    opening: [80, 24], shop(), "g";
    opening_wide: [160, 30], shop(), "g";
    problem: [80, 24], shop(), "!";
    finding: [80, 24], shop(), "S-Tab";
    changes: [80, 24], shop(), "! Enter";
    messages: [80, 24], long_turn(), "E m";
    attributes: [80, 24], long_turn(), "E a";
    picker: [80, 24], long_turn(), "E y";
    steps: [80, 24], long_turn(), "E";
    transcript: [80, 30], long_turn(), "E t";
    timeline: [80, 24], shop(), "j 3";
    tokens: [80, 24], shop(), "j 4";
    cost: [80, 24], shop(), "5 l";
    graph: [80, 12], shop(), "6";
    input: [80, 12], shop(), "7";
    context: [80, 24], long_turn(), "8";
    verdict: [80, 24], shop(), "v";
    comparison: [80, 24], shop(), "x j d";
    help: [80, 24], shop(), "?";
}
