//! The transcript as one JSON document, which `docs/show.schema.json` describes.

use std::io::Write;

use serde::Serialize;
use serde_json::json;

use super::{ByteWindow, Document};
use crate::answer::Totals;
use crate::answer::transcript::{Passage, StepAnswer, TurnHead};
use crate::base::text::inert_json;

fn encoded(value: &impl Serialize) -> Vec<u8> {
    inert_json(serde_json::to_vec(value).unwrap_or_default())
}

/// Takes whole steps while they fit, with the heads of their turns.
struct JsonPage<'o, W> {
    out: &'o mut W,
    offset: usize,
    room: usize,
    /// Whether a step has been written.
    has_step: bool,
    seen: usize,
    next_offset: Option<usize>,
    /// The head of the turn in hand, until one of its steps is written.
    waiting: Option<Vec<u8>>,
    heads: Vec<Vec<u8>>,
}

pub fn write(
    out: &mut impl Write,
    document: &Document<'_>,
    window: ByteWindow,
) -> anyhow::Result<()> {
    /// The keys and brackets around the steps and turns.
    const FRAME: usize = 100;
    let conversation = &document.subject.conversation;
    let about = encoded(&json!({
        "id": document.disclosure.conversation_id(conversation.key),
        "mode": conversation.mode().name(),
        "totals": Totals::of_conversation(conversation),
    }));
    out.write_all(
        &[
            br#"{"schema":1,"conversation":"#,
            &about[..],
            br#","steps":["#,
        ]
        .concat(),
    )?;
    let mut page = JsonPage {
        out,
        offset: window.offset,
        room: window.size.saturating_sub(about.len() + FRAME),
        has_step: false,
        seen: 0,
        next_offset: None,
        waiting: None,
        heads: Vec::new(),
    };
    let read = |passage: &Passage| {
        Ok((
            passage.head(document.store, document.disclosure)?,
            document.steps(passage)?,
        ))
    };
    document.each_passage(read, |(head, steps)| Ok(page.add(head, steps)?))?;
    let JsonPage {
        out,
        heads,
        next_offset,
        ..
    } = page;
    out.write_all(&[br#"],"turns":["#, &heads.join(&b',')[..]].concat())?;
    Ok(writeln!(
        out,
        r#"],"next_offset":{}}}"#,
        json!(next_offset)
    )?)
}

impl<W: Write> JsonPage<'_, W> {
    fn add(&mut self, head: Option<TurnHead>, steps: Vec<StepAnswer>) -> std::io::Result<()> {
        if let Some(head) = head {
            self.waiting = Some(encoded(&head));
        }
        if steps.is_empty() && self.seen >= self.offset && self.next_offset.is_none() {
            self.heads.extend(self.waiting.take());
        }
        for step in steps {
            if self.seen >= self.offset && self.next_offset.is_none() {
                self.add_step(&step)?;
            }
            self.seen += 1;
        }
        Ok(())
    }

    fn add_step(&mut self, step: &StepAnswer) -> std::io::Result<()> {
        let mut bytes = encoded(step);
        let head_size = self.waiting.as_ref().map_or(0, |head| head.len() + 1);
        if bytes.len() + head_size >= self.room {
            if self.has_step {
                self.next_offset = Some(self.seen);
                return Ok(());
            }
            // No page can hold it. Its span id shows it as text, which pages within a step.
            let mut bare = serde_json::to_value(step)?;
            if let Some(members) = bare.as_object_mut() {
                members.retain(|key, _| {
                    !["messages", "arguments", "result", "error"].contains(&key.as_str())
                });
                members.insert("content_bytes".into(), bytes.len().into());
            }
            bytes = encoded(&bare);
        }
        self.room = self.room.saturating_sub(bytes.len() + 1 + head_size);
        self.heads.extend(self.waiting.take());
        if self.has_step {
            self.out.write_all(b",")?;
        }
        self.has_step = true;
        self.out.write_all(&bytes)
    }
}
