//! One program for all targets, so that it is linked once. `fuzz/run` names the target.

#![no_main]

mod mutate;
mod reading;

use std::hint::black_box;
use std::io::Cursor;
use std::sync::LazyLock;

use bumpalo::Bump;
use tracetail::answer::{Filter, content};
use tracetail::ingest::format::{
    Chunk, Origin, OtlpWriter, Record, SpanEdit, Templates, event_log,
};
use tracetail::render::text::{self as view, Page};
use tracetail::{Options, Snapshot, receiver};

use reading::{analyse, chunks, each_span, each_span_with};

static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("spans") => spans,
        Ok("templates") => templates,
        Ok("writer") => writer,
        Ok("content") => messages,
        Ok("markdown") => markdown,
        Ok("events") => events,
        Ok("query") => query,
        Ok("receiver") => request,
        other => panic!("there is no target {other:?}"),
    });

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

fn spans(bytes: &[u8]) {
    // Only a value of megabytes is taken apart, so some inputs are put at the end of one. That is slow.
    let padding = if bytes.len() % 256 == 1 {
        [b"[".to_vec(), vec![b' '; 2 << 20]].concat()
    } else {
        Vec::new()
    };
    analyse(&chunks(Cursor::new([&padding, bytes].concat())));
}

/// Each line is read the same with the templates of those before it, and of itself.
fn templates(bytes: &[u8]) {
    let mut templates = Templates::default();
    for line in bytes.split(|byte| *byte == b'\n').chain([bytes]) {
        let (chunk, mut plain, mut fitted) = (Chunk::of(line.into()), Vec::new(), Vec::new());
        let outcome = each_span(&chunk, |span, _, _| plain.push(format!("{span:?}")));
        each_span_with(&templates, &chunk, |span, _, _| {
            fitted.push(format!("{span:?}"))
        });
        assert_eq!(plain, fitted);
        outcome
            .novelties
            .into_iter()
            .for_each(|span| templates.learn(&line[span]));
    }
}

/// What is written is strict JSON with the same spans, and writing that again loses none.
fn writer(bytes: &[u8]) {
    let rewrite = |bytes: &[u8]| {
        let (mut written, mut spans) = (Vec::new(), Vec::new());
        let outcome = each_span(&Chunk::of(bytes.into()), |span, _, arena| {
            let mut writer = OtlpWriter::default();
            writer.write(
                span,
                &Origin::of(&span.around, arena),
                &SpanEdit::keeping(span, &span.attributes),
                arena,
            );
            written.extend(writer.finish());
            let own = (!span.around.is_log).then(|| (span.parent, span.end, span.status));
            spans.push((
                span.id,
                span.start,
                span.name.text().into_owned(),
                span.attributes.len(),
                own,
            ));
        });
        (written, spans, outcome.problems)
    };
    let (written, spans, _) = rewrite(bytes);
    for line in str::from_utf8(&written).unwrap().lines() {
        assert!(receiver::is_otlp_json(line.as_bytes()), "{line}");
    }
    let (_, again, problems) = rewrite(&written);
    assert!(problems.is_empty(), "{problems:?}");
    assert_eq!(spans, again);
}

fn messages(bytes: &[u8]) {
    each_span(&Chunk::of(bytes.into()), |span, _, arena: &Bump| {
        let record = Record::of(span, arena);
        for is_tool in [false, true] {
            let content = content::of_record(&record, is_tool);
            black_box(content.new_input());
            draw(bytes, |page| view::content::whole(page, &content));
        }
    });
}

fn markdown(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    draw(bytes, |page| page.markdown(&text, view::style::PLAIN));
    draw(bytes, |page| {
        page.json("→ ", &content::decoded(&text.into()))
    });
}

/// No control character reaches the terminal, at any width.
fn draw(bytes: &[u8], write: impl FnOnce(&mut Page)) {
    let mut page = Page::new(bytes.len() % 101);
    page.value_limit = bytes.len().is_multiple_of(7).then_some(40);
    write(&mut page);
    for line in &page.lines {
        assert!(!line.to_string().contains(char::is_control), "{line:?}");
    }
}

fn events(bytes: &[u8]) {
    let mut runtime_log = tracetail::conversation::RuntimeLog::default();
    for chunk in chunks(Cursor::new(bytes.to_vec())) {
        event_log::read(&chunk)
            .0
            .into_iter()
            .for_each(|row| _ = runtime_log.add(row, 0));
    }
}

fn query(bytes: &[u8]) {
    static SNAPSHOT: LazyLock<Snapshot> = LazyLock::new(|| {
        tracetail::load(
            &Options::new(["tests/data/reported/non-ascii/spans.jsonl"]),
            |_| {},
        )
        .unwrap()
    });
    let text = String::from_utf8_lossy(bytes);
    let Ok(filter) = Filter::parse(&text) else {
        return;
    };
    for conversation in SNAPSHOT.oldest_first() {
        black_box(filter.matches(conversation, &SNAPSHOT.store, &Default::default()));
    }
    filter
        .highlights(&text)
        .for_each(|range| _ = black_box(&text[range]));
}

/// A body that is acknowledged is never read back as broken JSON.
fn request(bytes: &[u8]) {
    if receiver::is_otlp_json(bytes) {
        let problems = each_span(&Chunk::of(bytes.into()), |_, _, _| {}).problems;
        assert!(
            problems
                .iter()
                .all(|problem| problem.cause.contains("span")),
            "{problems:?}"
        );
    }
}
