//! Saves a turn or a conversation to a file.

use std::path::PathBuf;

use super::App;
use super::jobs::Done;
use super::prompt::Purpose;
use crate::base::now;
use crate::base::units::local_time;
use crate::render::evidence::{Evidence, Form};
use crate::render::output::Output;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Turn,
    Conversation,
}

#[derive(Clone, Copy)]
pub struct Saving {
    extent: Extent,
    pub has_content: bool,
}

impl App {
    /// The name that is offered has nothing of the trace in it.
    pub(super) fn ask_to_save(&mut self, extent: Extent) {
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
        let conversation = tree.conversation.clone();
        let timeline = tree.timeline.clone();
        let entries = match saving.extent {
            Extent::Turn => tree.cursor.entry..tree.cursor.entry + 1,
            Extent::Conversation => 0..timeline.len(),
        };
        let store = self.data.snapshot.store.clone();
        let write = move || {
            let evidence = Evidence {
                conversation: &conversation,
                entries: timeline.get(entries).unwrap_or_default(),
                has_content: saving.has_content,
                store: &store,
            };
            let mut out = Output::create(&path, false, &store)?;
            evidence.write(&mut out, Form::of(&path))?;
            out.finish()?;
            anyhow::Ok(format!("Saved {}", path.display()))
        };
        self.start_job(move || Done::Said(write().unwrap_or_else(|error| format!("✗ {error:#}"))));
        self.jobs.is_saving = true;
        Ok(())
    }
}

fn new_file(name: &str) -> Option<PathBuf> {
    let path = match name.strip_prefix("~/") {
        Some(rest) => std::env::home_dir()?.join(rest),
        None => name.into(),
    };
    (name != "-" && path.file_name().is_some() && !path.exists()).then_some(path)
}
