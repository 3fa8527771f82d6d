//! What was learnt from earlier spans changes nothing in how later ones are read.

use bumpalo::Bump;
use fastrand::Rng;
use tracetail::ingest::format::{Chunk, RawSpan, Reader, Templates, Visitor};
use walkdir::WalkDir;

use crate::support::repository;

struct Described(Vec<String>);

impl<'a> Visitor<'a> for Described {
    fn visit(&mut self, span: &RawSpan<'a>, bytes: &'a [u8], _: u16) {
        self.0.push(format!(
            "{:x} {}",
            tracetail::base::digest(format!("{span:?}")),
            String::from_utf8_lossy(bytes)
        ));
    }

    fn retract(&mut self, visits: usize) {
        self.0.truncate(self.0.len() - visits);
    }
}

/// All that was read, and how many spans were offered for templates.
fn read(chunk: &Chunk, templates: &mut Templates) -> (Vec<String>, usize) {
    let (arena, mut described) = (Bump::new(), Described(Vec::new()));
    let outcome = Reader::new(&arena)
        .with(templates)
        .read(chunk, &mut described);
    outcome
        .novelties
        .iter()
        .for_each(|span| templates.learn(&chunk.bytes[span.clone()]));
    described.0.push(format!(
        "{:?}",
        (outcome.records, outcome.problems, outcome.is_console)
    ));
    (described.0, outcome.novelties.len())
}

fn damaged(mut bytes: Vec<u8>, rng: &mut Rng) -> Chunk {
    const VALUES: [&str; 9] = [
        "null",
        "7",
        "-1.5",
        "true",
        "[]",
        "{}",
        r#""""#,
        r#"{"intValue":"3"}"#,
        r#""\ud83d"#,
    ];
    for _ in 0..rng.usize(1..6) {
        let at = rng.usize(..bytes.len());
        let colon = bytes[at..]
            .iter()
            .position(|byte| *byte == b':')
            .map_or(at, |found| at + found + 1);
        let end = bytes[colon..]
            .iter()
            .position(|byte| b",}".contains(byte))
            .map_or(colon, |found| colon + found);
        match rng.u8(..4) {
            0 => bytes[at] = rng.choice(*b"\"{}[],: \n0x").unwrap(),
            _ => drop(bytes.splice(colon..end, rng.choice(VALUES).unwrap().bytes())),
        }
    }
    Chunk::of(bytes)
}

#[test]
fn every_layout_reads_the_same_with_templates_whole_or_damaged() {
    let (mut rng, mut fitted) = (Rng::with_seed(1), 0);
    let files = ["formats", "reported", "scenarios"]
        .map(|folder| repository(&format!("tests/data/{folder}")));
    for file in files
        .iter()
        .flat_map(|folder| WalkDir::new(folder).sort_by_file_name())
        .flatten()
    {
        let Some(bytes) = std::fs::read(file.path())
            .ok()
            .filter(|bytes| (1..150_000).contains(&bytes.len()))
        else {
            continue;
        };
        let (clean, mut templates) = (Chunk::of(bytes.clone()), Templates::default());
        let (expected, novel) = read(&clean, &mut templates);
        let (again, still_novel) = read(&clean, &mut templates);
        assert_eq!(again, expected, "{file:?}");
        fitted += novel - still_novel;
        for chunk in (0..novel.min(1) * 6).map(|_| damaged(bytes.clone(), &mut rng)) {
            assert_eq!(
                read(&chunk, &mut templates).0,
                read(&chunk, &mut Templates::default()).0,
                "{file:?}"
            );
        }
    }
    assert!(fitted > 400, "only {fitted} spans were read by a template");
}

#[test]
fn a_value_before_its_key_gets_that_key() {
    let span = |key| {
        format!(
            r#"{{"attributes": [ {{"value": {{"intValue": "5"}}, "key": "{key}"}} ], "spanId": "s"}}"#
        )
    };
    let (chunk, mut templates) = (
        Chunk::of([span("a"), span("b")].join("\n").into()),
        Templates::default(),
    );
    let (expected, _) = read(&chunk, &mut templates);
    assert_eq!(read(&chunk, &mut templates), (expected, 0));
}
