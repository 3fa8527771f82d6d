//! `show`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::console;
use super::console::Console;
use super::input::Paths;
use super::load::Needs;
use super::load::create;
use super::settings::Settings;
use crate::answer::pick;
use crate::render::evidence::Evidence;
use crate::render::evidence::Form;
use crate::render::output::in_order;
use crate::render::output::write_page;
use crate::render::text as view;

#[derive(Args)]
pub struct ShowArgs {
    /// Its id, or the start of it, or `latest`
    pub conversation: String,
    #[command(flatten)]
    pub input: Paths,
    /// Only the turn with this number
    #[arg(long, value_name = "N")]
    pub turn: Option<u32>,
    /// Save to this file: Markdown if it ends in .md, else OTLP
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The form to save or print, whatever the file is called
    #[arg(long, ignore_case = true)]
    pub format: Option<Form>,
    /// Leave out messages, arguments, results and error messages
    #[arg(long)]
    pub no_content: bool,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
}

impl Settings {
    pub fn show(&self, args: ShowArgs) -> anyhow::Result<()> {
        let snapshot = self.load(args.input, Needs::Both)?;
        let (conversation, store) = (pick(&snapshot, &args.conversation)?, &*snapshot.store);
        let timeline = conversation.timeline();
        let is_wanted = |at: &usize| {
            args.turn
                .is_none_or(|number| timeline[*at].has_number(number))
        };
        let wanted: Vec<_> = (0..timeline.len()).filter(is_wanted).collect();
        if let (Some(number), Some((first, last)), true) = (
            args.turn,
            timeline.first().zip(timeline.last()),
            wanted.is_empty(),
        ) {
            anyhow::bail!(
                "{} has no turn {number}; its turns run from {} to {}",
                conversation.key,
                first.number.value(),
                last.number.value()
            );
        }
        if let Some(form) = args
            .format
            .or(args.out.as_deref().map(Form::of))
            .or(args.no_content.then_some(Form::Markdown))
        {
            let mut out = create(
                &args.out.unwrap_or_else(|| "-".into()),
                args.force,
                &snapshot,
            )?;
            let entries: Vec<_> = wanted.iter().map(|at| timeline[*at].clone()).collect();
            Evidence {
                conversation,
                entries: &entries,
                has_content: !args.no_content,
                store,
            }
            .write(&mut out, form)?;
            return out.finish();
        }
        let console = Console::out(self.ascii);
        console.print(|page| page.wrapped(view::summary::headline(conversation)))?;
        let (mut out, mut has_content, blank) = (console::stdout(), false, console.page());
        let write = |positions: &[usize]| {
            let mut page = blank.clone();
            page.line([]);
            (
                view::transcript::turns(&mut page, &timeline, positions.iter().copied(), store),
                page,
            )
        };
        in_order(
            &wanted,
            |at| {
                timeline[*at]
                    .turn
                    .as_ref()
                    .map_or(1, |turn| 8 * turn.size())
            },
            write,
            |(found, page)| {
                has_content |= found;
                Ok(write_page(&mut out, &page, console.looks)?)
            },
        )?;
        out.flush()?;
        if !has_content {
            Console::err(self.ascii).print(|page| page.paragraph(view::content::NO_CONTENT))?;
        }
        Ok(())
    }
}
