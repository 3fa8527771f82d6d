//! The transcript as the explorer shows it.

use std::io::Write;

use crate::answer::transcript::{Block, Passage, Subject};
use crate::ingest::source::Store;
use crate::render::output::{in_order, write_page};
use crate::render::text::style::Looks;
use crate::render::text::{Page, summary, transcript};

/// `blank` sets the width. Returns whether there was any content.
pub fn write(
    out: &mut impl Write,
    subject: &Subject,
    store: &Store,
    blank: &Page,
    looks: Looks,
) -> anyhow::Result<bool> {
    let mut top = blank.clone();
    top.wrapped(summary::headline(&subject.conversation));
    write_page(out, &top, looks)?;
    let write_group = |passages: &[Passage]| {
        let (mut page, mut has_content) = (blank.clone(), false);
        for passage in passages {
            has_content |= write_passage(&mut page, passage, store);
        }
        (page, has_content)
    };
    let mut has_content = false;
    in_order(
        &subject.passages(),
        Passage::weight,
        write_group,
        |(page, has_some)| {
            has_content |= has_some;
            Ok(write_page(out, &page, looks)?)
        },
    )?;
    Ok(has_content)
}

fn write_passage(page: &mut Page, passage: &Passage, store: &Store) -> bool {
    if passage.is_first {
        page.line([]);
        transcript::title(page, &passage.entry);
    }
    let mut blocks = passage.opening(store);
    blocks.extend(passage.blocks(store));
    if let Some(turn) = &passage.entry.turn {
        transcript::blocks(page, turn, &blocks, !passage.is_first);
    }
    if passage.is_last {
        for call in &passage.entry.untraced_calls {
            transcript::untraced(page, call);
        }
    }
    blocks.iter().any(Block::has_content)
}
