//! A transcript in each form that `show` has. All are written a few steps at a time.

mod html;
mod json;
mod markdown;
mod outline;
mod paging;
mod phrases;
mod text;

use std::io::Write;
use std::path::Path;

pub use paging::{ByteWindow, Rest};
pub use text::write as write_text;

use super::otlp;
use super::output::in_order;
use crate::answer::Disclosure;
use crate::answer::transcript::{Passage, StepAnswer, Subject};
use crate::answer::triage::Problem;
use crate::base::secrets::Masker;
use crate::ingest::source::{Gone, Store};

/// The forms that have no width and no colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Form {
    Markdown,
    Html,
    Otlp,
    Json,
    Outline,
}

impl Form {
    /// What a file of this name is saved as.
    pub fn of(path: &Path) -> Self {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        match extension.to_str() {
            Some("md" | "markdown") => Self::Markdown,
            Some("html" | "htm") => Self::Html,
            _ => Self::Otlp,
        }
    }
}

pub struct Document<'d> {
    pub subject: &'d Subject,
    pub store: &'d Store,
    pub disclosure: Disclosure,
    /// Of the whole input. HTML lists those that touch the subject.
    pub problems: &'d [Problem],
    /// For Markdown and HTML.
    pub masker: &'d Masker,
}

impl Document<'_> {
    pub fn write(&self, out: &mut impl Write, form: Form) -> anyhow::Result<()> {
        match form {
            Form::Markdown => markdown::write(out, self),
            Form::Html => html::write(out, self),
            Form::Json => self.write_json(out, ByteWindow::ALL),
            Form::Outline => outline::write(out, self),
            Form::Otlp => {
                let turns: Vec<_> = self.subject.turns().collect();
                otlp::write_turns(out, &turns, self.store, self.disclosure.has_content())
            }
        }
    }

    /// Here the window's offset counts steps, and the document says where the next begins.
    pub fn write_json(&self, out: &mut impl Write, window: ByteWindow) -> anyhow::Result<()> {
        json::write(out, self, window)
    }

    /// Works through the passages on all cores, and hands over the results in order.
    fn each_passage<R: Send>(
        &self,
        work: impl Fn(&Passage) -> Result<R, Gone> + Sync,
        mut take: impl FnMut(R) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let work = |group: &[Passage]| group.iter().map(&work).collect::<Result<Vec<_>, _>>();
        in_order(&self.subject.passages(), Passage::weight, work, |done| {
            done?.into_iter().try_for_each(&mut take)
        })
    }

    fn write_passages(
        &self,
        out: &mut impl Write,
        write: impl Fn(&Passage) -> Result<String, Gone> + Sync,
    ) -> anyhow::Result<()> {
        self.each_passage(write, |text| Ok(out.write_all(text.as_bytes())?))
    }

    /// A passage's steps, after the system prompt if that is news.
    fn steps(&self, passage: &Passage) -> Result<Vec<StepAnswer>, Gone> {
        let mut steps = passage.steps(self.store, self.disclosure)?;
        if self.disclosure.has_content() && self.subject.span.is_none() {
            let is_first_shown = self.subject.turns().next() == passage.entry.turn.as_ref();
            steps.splice(..0, passage.system_prompt(self.store, is_first_shown));
        }
        Ok(steps)
    }

    fn conversation_id(&self) -> String {
        let id = self
            .disclosure
            .conversation_id(self.subject.conversation.key);
        id.map_or_else(|| "other".into(), Into::into)
    }
}
