//! Hands each command to its own file.

use std::io::Write;

use anyhow::ensure;
use clap::CommandFactory;

use super::args::{Cli, Command};
use super::console::{self, Console};
use super::input::Paths;
use super::settings::Settings;
use super::{demo, receive};
use crate::render::collector;
use crate::render::text::style::{faint, plain};
use crate::render::text::{self as view, Page};
use crate::rules::RuleId;

/// Returns the exit status.
pub fn run(cli: Cli) -> anyhow::Result<u8> {
    if let Some(path) = &cli.common.debug_log {
        super::debug_log::start(path)?;
    }
    let mut out = console::stdout();
    match cli.command {
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tracetail", &mut script);
            out.write_all(&script)?;
        }
        Some(Command::Man) => clap_mangen::Man::new(Cli::command()).render(&mut out)?,
        Some(Command::Explain { markdown: true, .. }) => {
            out.write_all(view::finding::manual().as_bytes())?
        }
        Some(Command::Explain { code, .. }) => {
            Console::out(cli.common.ascii).print(|page| explain(page, code))?
        }
        command => {
            drop(out);
            ensure!(
                command.is_none() || cli.input.is_empty(),
                "the command comes before the paths"
            );
            let status = Settings::of(cli.common)?.run(command, cli.input);
            // If records are gone, this names them better than the command's own error does.
            super::load::ensure_nothing_gone()?;
            return status;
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
            RuleId::all().map(|rule| {
                vec![
                    plain(rule.code),
                    faint(rule.severity.name()),
                    plain(rule.what),
                ]
            }),
        ),
    }
}

impl Settings {
    fn run(&self, command: Option<Command>, input: Paths) -> anyhow::Result<u8> {
        match command {
            Some(Command::Check(args)) => return self.check(args),
            Some(Command::Run(args)) => return receive::run(self, args),
            Some(Command::Listen(args)) => receive::listen(self, args)?,
            Some(Command::Demo) => demo::run(self)?,
            Some(Command::Report(args)) => self.report(args)?,
            Some(Command::Triage(args)) => self.triage(args)?,
            Some(Command::Show(args)) => self.show(args)?,
            Some(Command::Mcp(args)) => self.mcp(args)?,
            Some(Command::Split(args)) => self.split(args)?,
            Some(Command::Export(args)) => self.export(args)?,
            Some(Command::Diff(args)) => self.diff(args)?,
            Some(Command::CollectorConfig) => std::io::stdout()
                .write_all(collector::config(&self.options.vocabulary).as_bytes())?,
            _ => self.explore(input, None)?,
        }
        Ok(0)
    }
}
