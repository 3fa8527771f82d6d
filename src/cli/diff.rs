//! `diff`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::console::{self, Console};
use super::input::Paths;
use super::load::{Needs, ensure_nothing_gone};
use super::settings::Settings;
use crate::answer::diff::{Comparison, Sides};
use crate::answer::{Disclosure, pick};
use crate::engine::Snapshot;
use crate::render::json;
use crate::render::text::diff as text;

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
    /// Quote no questions, prompts, arguments or error messages
    #[arg(long)]
    pub no_content: bool,
}

impl Settings {
    pub fn diff(&self, args: DiffArgs) -> anyhow::Result<()> {
        let comparison = Comparison {
            prices: self.options.prices.clone(),
            thresholds: self.thresholds,
            disclosure: Disclosure::with_content_if(!args.no_content),
        };
        let diff = comparison.of(self.sides(&args)?.as_ref());
        ensure_nothing_gone()?;
        let names = [&args.a, &args.b].map(|name| name.to_string_lossy());
        let names = names.each_ref().map(|name| &**name);
        let console = Console::out(self.ascii);
        let mut out = console::stdout();
        if args.json {
            json::write_diff(&mut out, &diff)?;
        } else if console.is_terminal {
            console.print(|page| text::of(page, &diff, names))?;
        } else {
            text::stream(&mut out, &diff, names, &console.page(), console.looks)?;
        }
        out.flush()?;
        ensure_nothing_gone()
    }

    fn sides(&self, args: &DiffArgs) -> anyhow::Result<Sides<Snapshot>> {
        let load = |paths: &[PathBuf]| self.load(Paths::of(paths.into()), Needs::Both);
        if args.paths.is_empty() {
            let a = load(std::slice::from_ref(&args.a))?;
            let b = load(std::slice::from_ref(&args.b))?;
            return Ok(Sides { a, b });
        }
        let snapshot = load(&args.paths)?;
        let only = |name: &PathBuf| {
            let conversation = pick(&snapshot, &name.to_string_lossy())?;
            anyhow::Ok(snapshot.with_only([conversation.clone()]))
        };
        Ok(Sides {
            a: only(&args.a)?,
            b: only(&args.b)?,
        })
    }
}
