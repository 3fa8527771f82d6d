//! The explorer, as a command.

mod start;

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::ensure;
use etcetera::BaseStrategy;

use super::console::Console;
use super::input::Paths;
use super::report::ReportArgs;
use super::settings::Settings;
use crate::tui::{self, App, History, InputSource, WatchedProgram};

impl Settings {
    /// The explorer on a terminal, and else the report.
    pub fn explore(&self, input: Paths, source: Option<InputSource>) -> anyhow::Result<()> {
        if !Console::out(self.ascii).is_terminal {
            return self.report(ReportArgs {
                input,
                ..ReportArgs::default()
            });
        }
        if input.is_empty() {
            return start::run(self);
        }
        self.open_explorer(input, source, None)
    }

    /// With the output and the exit status of the program that writes the input.
    pub fn explore_program(
        &self,
        input: Paths,
        source: InputSource,
        program: Arc<dyn WatchedProgram>,
    ) -> anyhow::Result<()> {
        self.open_explorer(input, Some(source), Some(program))
    }

    fn open_explorer(
        &self,
        input: Paths,
        source: Option<InputSource>,
        program: Option<Arc<dyn WatchedProgram>>,
    ) -> anyhow::Result<()> {
        let is_of_agents = input.agents;
        let options = input.into_options(&self.options)?;
        let reads_stdin = options.paths.iter().any(|path| path.as_os_str() == "-");
        ensure!(
            !(reads_stdin && std::io::stdin().is_terminal()),
            "- reads spans from a pipe, as in `python agent.py | tracetail -`"
        );
        let source = match source {
            Some(source) => source,
            None if is_of_agents => InputSource {
                title: "coding agents".into(),
                ..InputSource::default()
            },
            None => InputSource::of(&options.paths),
        };
        let looks = Console::out(self.ascii).looks;
        let mut app = App::new(source, looks, options.prices.clone(), &self.query);
        app.set_thresholds(self.thresholds);
        if let Some(program) = program {
            app.set_program(program);
        }
        if let Ok(folders) = etcetera::choose_base_strategy() {
            app.set_history(History::in_file(
                folders.cache_dir().join("tracetail").join("searches"),
            ));
        }
        tui::run(app, options)
    }
}
