//! The explorer, as a command.

use anyhow::ensure;

use super::console::Console;
use super::input::Paths;
use super::report::ReportArgs;
use super::settings::Settings;
use crate::tui::Source;

impl Settings {
    /// The explorer on a terminal, and else the report.
    pub fn explore(&self, input: Paths, source: Option<Source>) -> anyhow::Result<()> {
        let console = Console::out(self.ascii);
        if !console.is_terminal {
            return self.report(ReportArgs {
                input,
                ..ReportArgs::default()
            });
        }
        let options = input.into_options(&self.options)?;
        let paths = &options.paths;
        let is_typed = std::io::IsTerminal::is_terminal(&std::io::stdin())
            && paths.iter().any(|path| path.as_os_str() == "-");
        ensure!(
            !is_typed,
            "- reads spans from a pipe, as in `python agent.py | tracetail -`"
        );
        let source = source.unwrap_or_else(|| Source::of(paths));
        crate::tui::run(options, source, console.looks, &self.query)
    }
}
