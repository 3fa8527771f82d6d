//! `diff`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::console;
use super::console::Console;
use super::input::Paths;
use super::load::Needs;
use super::settings::Settings;
use crate::answer::diff::Diff;
use crate::answer::pick;
use crate::render::json;
use crate::render::text as view;

#[derive(Args)]
pub struct DiffArgs {
    /// A file or folder; or, with PATH, a conversation
    pub a: PathBuf,
    /// The same for the other side
    pub b: PathBuf,
    /// Where the two conversations are
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// As JSON
    #[arg(long)]
    pub json: bool,
}

impl Settings {
    pub fn diff(&self, args: DiffArgs) -> anyhow::Result<()> {
        let names = [&args.a, &args.b].map(|name| name.display().to_string());
        let [a, b] = if args.paths.is_empty() {
            [args.a, args.b].map(|path| self.load(Paths::of(vec![path]), Needs::Both))
        } else {
            let snapshot = self.load(Paths::of(args.paths), Needs::Both)?;
            names
                .each_ref()
                .map(|name| Ok(snapshot.with_only([pick(&snapshot, name)?.clone()])))
        };
        let sides = [&a?, &b?];
        let diff = Diff::of(sides);
        if args.json {
            let mut out = console::stdout();
            json::diff(&mut out, &diff, sides)?;
            return Ok(out.flush()?);
        }
        Ok(Console::out(self.ascii)
            .print(|page| view::diff::of(page, &diff, names.each_ref().map(String::as_str)))?)
    }
}
