//! Saves a turn or a conversation to a file.

use std::path::{Path, PathBuf};

use super::app::{App, Data};
use super::jobs::Done;
use super::prompt::Purpose;
use crate::answer::Disclosure;
use crate::answer::transcript::Subject;
use crate::answer::triage::Triage;
use crate::base::now;
use crate::base::secrets::Masker;
use crate::base::units::{local_time, plural};
use crate::render::output::Output;
use crate::render::show::{Document, Form};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SavedPart {
    Turn,
    Conversation,
}

#[derive(Clone, Copy)]
pub struct Saving {
    extent: SavedPart,
    pub has_content: bool,
}

impl App {
    /// The name that is offered has nothing of the trace in it.
    pub(super) fn ask_to_save(&mut self, extent: SavedPart) {
        self.hold();
        if self.tree.is_some() {
            let saving = Saving {
                extent,
                has_content: true,
            };
            let name = local_time(now(), "trace-%Y%m%d-%H%M%S.md");
            self.dialog.ask(Purpose::Save(saving), &name);
        }
    }

    pub(super) fn save(&mut self, saving: Saving, name: &str) -> Result<(), String> {
        let path = new_file(name).ok_or("name a new file")?;
        let tree = self.tree.as_ref().ok_or("no conversation is selected")?;
        let mut subject = Subject::of(&tree.conversation);
        if saving.extent == SavedPart::Turn {
            subject.shown.retain(|entry| *entry == tree.cursor.entry);
        }
        let data = self.data.clone();

        self.jobs.start(&mut self.dialog, move || {
            let written = write(&subject, &data, saving.has_content, &path);
            Done::Said(written.unwrap_or_else(|error| format!("✗ {error:#}")))
        });
        self.jobs.is_saving = true;
        Ok(())
    }
}

/// Returns what to tell the user.
fn write(subject: &Subject, data: &Data, has_content: bool, path: &Path) -> anyhow::Result<String> {
    let store = &data.snapshot.store;
    let form = Form::of(path);
    let mut problems = Vec::new();
    if form == Form::Html {
        let mut triage = Triage::new(data.thresholds, data.prices.clone());
        if !has_content {
            triage = triage.without_content();
        }
        problems = triage.of(&data.snapshot).problems;
    }
    let masker = Masker::default();
    let document = Document {
        subject,
        store,
        disclosure: Disclosure::with_content_if(has_content),
        problems: &problems,
        masker: &masker,
    };
    let mut out = Output::create(path, false, store)?;
    document.write(&mut out, form)?;
    out.finish()?;
    Ok(match masker.count() {
        0 => format!("Saved {}", path.display()),
        masked => format!(
            "Saved {}, with {} masked",
            path.display(),
            plural(masked, "secret")
        ),
    })
}

fn new_file(name: &str) -> Option<PathBuf> {
    let path = match name.strip_prefix("~/") {
        Some(rest) => std::env::home_dir()?.join(rest),
        None => name.into(),
    };
    (name != "-" && path.file_name().is_some() && !path.exists()).then_some(path)
}
