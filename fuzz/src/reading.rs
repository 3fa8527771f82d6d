//! The engine's stages on one thread, so that coverage depends on the input alone.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::io::Read;
use std::sync::Arc;

use bumpalo::Bump;
use tracetail::dialect::{Extractor, Vocabulary};
use tracetail::ingest::format::{
    Chunk, Frame, Framer, RawSpan, ReadOutcome, Reader, Templates, TraceId, Visitor,
};
use tracetail::ingest::source::Locator;
use tracetail::trace::{Arrivals, Span, Trace};

pub fn chunks(input: impl Read + Send + 'static) -> Vec<Chunk> {
    let (mut framer, mut chunks) = (Framer::open(Box::new(input)), Vec::new());
    loop {
        match framer.next_frame() {
            Frame::Chunk(chunk) => chunks.push(chunk),
            Frame::End => return chunks,
            _ => {}
        }
    }
}

struct Each<'a, F>(F, &'a Bump);

impl<'a, F: FnMut(&RawSpan<'a>, &'a [u8], &'a Bump)> Visitor<'a> for Each<'a, F> {
    fn visit(&mut self, span: &RawSpan<'a>, bytes: &'a [u8], _: u16) {
        self.0(span, bytes, self.1);
    }

    fn retract(&mut self, _: usize) {}
}

pub fn each_span(
    chunk: &Chunk,
    each: impl for<'a> FnMut(&RawSpan<'a>, &'a [u8], &'a Bump),
) -> ReadOutcome {
    each_span_with(&Templates::default(), chunk, each)
}

pub fn each_span_with(
    templates: &Templates,
    chunk: &Chunk,
    each: impl for<'a> FnMut(&RawSpan<'a>, &'a [u8], &'a Bump),
) -> ReadOutcome {
    let arena = Bump::new();
    Reader::new(&arena)
        .with(templates)
        .read(chunk, &mut Each(each, &arena))
}

pub fn analyse(chunks: &[Chunk]) {
    thread_local!(static EXTRACTOR: std::cell::RefCell<Extractor> = Extractor::new(Vocabulary::default()).into());
    let mut traces = BTreeMap::<TraceId, Arrivals>::new();
    for chunk in chunks {
        EXTRACTOR.with_borrow_mut(|extractor| {
            extractor.begin_chunk();
            each_span(chunk, |raw, bytes, arena| {
                if raw.around.is_log {
                    black_box(extractor.log(raw, arena));
                    return;
                }
                let (extracted, mut facts) = (extractor.span(raw, arena), Vec::new());
                extracted.facts.pack(&mut facts);
                let origin = &extracted.class.emitter.get().origin;
                assert!(
                    Reader::new(arena).reread(bytes, Some(origin)).is_some(),
                    "a span that was read is gone"
                );
                let locator = Locator::new(Locator::default().segment(), 0, bytes, 0);
                let span = Span::new(raw.id, raw.start, raw.end, locator, extracted.class);
                traces
                    .entry(raw.trace)
                    .or_default()
                    .add(span, raw.parent, &facts);
            })
        });
    }
    for (id, arrivals) in traces {
        let trace = Arc::new(Trace::build(id, &arrivals));
        for is_live in [false, true] {
            black_box(tracetail::rules::analyse(trace.clone(), is_live));
        }
    }
}
