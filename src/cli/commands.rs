//! What each command does.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::CommandFactory;

use super::args::{self, Cli, Command, Gate};
use super::console::{self, Console};
use super::settings::Settings;
use super::{FOUND, demo, receive};
use crate::base::text::listing;
use crate::base::units::plural;
use crate::classify::Prices;
use crate::classify::findings::RuleId;
use crate::engine::{self, Options, Snapshot};
use crate::query::diff::Diff;
use crate::query::{Filter, Order, pick};
use crate::report::check::{Check, Policy};
use crate::report::evidence::{Evidence, Form};
use crate::report::export::Format;
use crate::report::output::{Output, in_order, write_page};
use crate::report::{collector, export, json, junit, split, text};
use crate::tui::Source;
use crate::view::style::{faint, plain};
use crate::view::{self, Page};

/// On a terminal, the report lists at most so many conversations.
const LISTED: usize = 200;

/// What a command needs beyond the figures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Nothing,
    Prices,
    Records,
    Both,
}

/// Returns the exit status.
pub fn run(cli: Cli) -> anyhow::Result<u8> {
    let mut out = console::stdout();
    match cli.command {
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tracetail", &mut script);
            out.write_all(&script)?;
        }
        Some(Command::Man) => clap_mangen::Man::new(Cli::command()).render(&mut out)?,
        Some(Command::Explain { markdown: true, .. }) => out.write_all(view::finding::manual().as_bytes())?,
        Some(Command::Explain { code, .. }) => Console::out(cli.common.ascii).print(|page| explain(page, code))?,
        command => {
            drop(out);
            // One file is held open for each that is read, and a folder may have thousands.
            rlimit::increase_nofile_limit(u64::MAX).ok();
            ensure!(command.is_none() || cli.paths.is_empty(), "the command comes before the paths");
            return Settings::of(cli.common)?.run(command, cli.paths);
        }
    }
    out.flush()?;
    Ok(0)
}

fn explain(page: &mut Page, code: Option<RuleId>) {
    match code {
        Some(rule) => view::finding::explain(page, &rule),
        None => page.table(
            &["", "", ""],
            RuleId::all().map(|rule| vec![plain(rule.code), faint(rule.severity.name()), plain(rule.what)]),
        ),
    }
}

impl Settings {
    fn run(&self, command: Option<Command>, paths: Vec<PathBuf>) -> anyhow::Result<u8> {
        match command {
            Some(Command::Check(args)) => return self.check(args),
            Some(Command::Run(args)) => return receive::run(self, args),
            Some(Command::Listen(args)) => receive::listen(self, args)?,
            Some(Command::Demo) => demo::run(self)?,
            Some(Command::Report(args)) => self.report(args)?,
            Some(Command::Show(args)) => self.show(args)?,
            Some(Command::Split(args)) => self.split(args)?,
            Some(Command::Export(args)) => self.export(args)?,
            Some(Command::Diff(args)) => self.diff(args)?,
            Some(Command::CollectorConfig) => {
                std::io::stdout().write_all(collector::config(&self.options.vocabulary).as_bytes())?
            }
            _ => {
                ensure!(!paths.is_empty(), "name a file, a folder or - to read, or try `tracetail demo`");
                self.explore(paths, None)?;
            }
        }
        Ok(0)
    }

    /// The explorer on a terminal, and else the report.
    pub fn explore(&self, paths: Vec<PathBuf>, source: Option<Source>) -> anyhow::Result<()> {
        let console = Console::out(self.ascii);
        if !console.is_terminal {
            return self.report(args::Report {
                input: args::Paths { paths },
                json: false,
                totals: false,
                sort: Order::Time,
            });
        }
        let is_typed =
            std::io::IsTerminal::is_terminal(&std::io::stdin()) && paths.iter().any(|path| path.as_os_str() == "-");
        ensure!(!is_typed, "- reads spans from a pipe, as in `python agent.py | tracetail -`");
        let source = source.unwrap_or_else(|| Source::of(&paths));
        crate::tui::run(Options { paths, ..self.options.clone() }, source, console.looks, &self.query)
    }

    /// Reads the input to its end, says what was skipped, and applies `--where`.
    pub fn load(&self, paths: Vec<PathBuf>, needs: Needs) -> anyhow::Result<Snapshot> {
        let has_prices = matches!(needs, Needs::Prices | Needs::Both) || Filter::mentions_cost(&self.query);
        let prices = if has_prices { self.options.prices.clone() } else { Prices::off() };
        let keeps_records = matches!(needs, Needs::Records | Needs::Both) || !self.filter.is_empty();
        let options = Options { paths, prices, keeps_records, ..self.options.clone() };
        let snapshot = engine::load(&options, console::progress())?;
        Console::err(self.ascii).print(|page| view::input::faults(page, &snapshot.input, 10))?;
        let names = || listing(options.paths.iter().map(|path| path.display()));
        ensure!(snapshot.tally.spans > 0 || options.since > 0, "no span in any known format is in {}", names());
        let (chosen, unread) = self.filter.apply(&snapshot);
        if unread > 0 {
            console::say(&format!(
                "warning: --where could not read {} again, as the file has changed",
                plural(unread, "record")
            ));
        }
        // Freeing a million spans takes longer than exiting does.
        std::mem::forget((snapshot, chosen.clone()));
        Ok(chosen)
    }

    fn report(&self, args: args::Report) -> anyhow::Result<()> {
        let snapshot = self.load(args.input.paths, Needs::Prices)?;
        let mut conversations = if args.totals { Vec::new() } else { snapshot.oldest_first() };
        args.sort.sort(&mut conversations);
        if args.json {
            let mut out = console::stdout();
            json::report(&mut out, &snapshot, Some(&conversations[..]).filter(|_| !args.totals))?;
            return Ok(out.flush()?);
        }
        let console = Console::out(self.ascii);
        let left_out = if console.is_terminal { conversations.len().saturating_sub(LISTED) } else { 0 };
        let listed = if args.sort == Order::Time {
            &conversations[left_out..]
        } else {
            &conversations[..conversations.len() - left_out]
        };
        Ok(console.print(|page| {
            if left_out > 0 {
                page.paragraph(&format!(
                    "{} left out: narrow the list with `--where`, or pipe it to see all.",
                    plural(left_out, "conversation")
                ));
            }
            text::report(page, &snapshot, listed);
        })?)
    }

    pub fn policy(&self, gate: Gate) -> Policy {
        Policy {
            fail_on: gate.fail_on,
            ignored: [&gate.ignore[..], &self.ignored].concat(),
            allows_skipped: gate.allow_skipped,
        }
    }

    fn check(&self, args: args::Check) -> anyhow::Result<u8> {
        let snapshot = self.load(args.input.paths, Needs::Nothing)?;
        let check = Check::of(&snapshot, &self.policy(args.gate));
        let print = || {
            if let Some(path) = &args.junit {
                // A report of results is meant to be written again on each run.
                let mut out = Output::create(path, true, &snapshot.store)?;
                junit::write(&mut out, &check)?;
                out.finish()?;
            }
            match (args.junit.as_ref().is_some_and(|path| path.as_os_str() == "-"), args.json) {
                (true, _) => {}
                (false, true) => json::write_line(&mut std::io::stdout(), &check.to_json())?,
                (false, false) => Console::out(self.ascii).print(|page| check.write(page))?,
            }
            anyhow::Ok(())
        };
        // A reader that has gone away must not turn a failed check into a passed one.
        print().or_else(|error| if super::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
        Ok(if check.passes() { 0 } else { FOUND })
    }

    fn show(&self, args: args::Show) -> anyhow::Result<()> {
        let snapshot = self.load(args.input.paths, Needs::Both)?;
        let (conversation, store) = (pick(&snapshot, &args.conversation)?, &*snapshot.store);
        let timeline = conversation.timeline();
        let is_wanted = |at: &usize| args.turn.is_none_or(|number| timeline[*at].has_number(number));
        let wanted: Vec<_> = (0..timeline.len()).filter(is_wanted).collect();
        if let (Some(number), Some((first, last)), true) =
            (args.turn, timeline.first().zip(timeline.last()), wanted.is_empty())
        {
            anyhow::bail!(
                "{} has no turn {number}; its turns run from {} to {}",
                conversation.key,
                first.number.value(),
                last.number.value()
            );
        }
        if let Some(form) =
            args.format.or(args.out.as_deref().map(Form::of)).or(args.no_content.then_some(Form::Markdown))
        {
            let mut out = create(&args.out.unwrap_or_else(|| "-".into()), args.force, &snapshot)?;
            let entries: Vec<_> = wanted.iter().map(|at| timeline[*at].clone()).collect();
            Evidence { conversation, entries: &entries, has_content: !args.no_content, store }.write(&mut out, form)?;
            return out.finish();
        }
        let console = Console::out(self.ascii);
        console.print(|page| page.wrapped(view::summary::headline(conversation)))?;
        let (mut out, mut has_content, blank) = (console::stdout(), false, console.page());
        let write = |positions: &[usize]| {
            let mut page = blank.clone();
            page.line([]);
            (view::transcript::turns(&mut page, &timeline, positions.iter().copied(), store), page)
        };
        in_order(
            &wanted,
            |at| timeline[*at].turn.as_ref().map_or(1, |turn| 8 * turn.size()),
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

    fn split(&self, args: args::Split) -> anyhow::Result<()> {
        let snapshot = self.load(args.input.paths, Needs::Records)?;
        let [accepted, dead] = [&args.accepted, &args.dead_letter].map(|path| {
            let whole = std::path::absolute(path).unwrap_or_default();
            (whole.with_file_name("").canonicalize().ok(), whole.file_name().map(ToOwned::to_owned))
        });
        ensure!(accepted != dead, "--accepted and --dead-letter name the same file");
        split::split(
            &snapshot,
            [create(&args.accepted, args.force, &snapshot)?, create(&args.dead_letter, args.force, &snapshot)?],
        )?;
        let tally = &snapshot.tally;
        console::say(&format!(
            "{} accepted, {}",
            plural(tally.spans - tally.quarantined, "span"),
            plural(tally.quarantined, "dead letter")
        ));
        Ok(())
    }

    fn export(&self, args: args::Export) -> anyhow::Result<()> {
        let format = args.format.or(Format::of(&args.out)).or((args.out.as_os_str() == "-").then_some(Format::Jsonl));
        let format = format.with_context(|| {
            format!("{} ends in none of .csv, .jsonl and .parquet; name the --format", args.out.display())
        })?;
        ensure!(
            !(format == Format::Parquet && args.out.as_os_str() == "-" && Console::out(false).is_terminal),
            "Parquet is not for a terminal"
        );
        let snapshot = self.load(args.input.paths, if args.content { Needs::Both } else { Needs::Prices })?;
        export::export(
            &snapshot,
            args.table,
            format,
            args.content,
            &self.options.prices,
            create(&args.out, args.force, &snapshot)?,
        )
    }

    fn diff(&self, args: args::Diff) -> anyhow::Result<()> {
        let names = [&args.a, &args.b].map(|name| name.display().to_string());
        let [a, b] = if args.paths.is_empty() {
            [args.a, args.b].map(|path| self.load(vec![path], Needs::Both))
        } else {
            let snapshot = self.load(args.paths, Needs::Both)?;
            names.each_ref().map(|name| Ok(snapshot.with_only([pick(&snapshot, name)?.clone()])))
        };
        let sides = [&a?, &b?];
        let diff = Diff::of(sides);
        if args.json {
            let mut out = console::stdout();
            json::diff(&mut out, &diff, sides)?;
            return Ok(out.flush()?);
        }
        Ok(Console::out(self.ascii).print(|page| view::diff::of(page, &diff, names.each_ref().map(String::as_str)))?)
    }
}

fn create(path: &std::path::Path, force: bool, snapshot: &Snapshot) -> anyhow::Result<Output> {
    super::signals::clean_up_on_exit()?;
    Output::create(path, force, &snapshot.store)
}
