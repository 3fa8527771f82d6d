//! `mcp`.

use std::path::Path;

use anyhow::ensure;
use clap::Args;

use super::input::Paths;
use super::settings::Settings;
use crate::answer::Disclosure;
use crate::mcp::{self, McpSession};

#[derive(Args)]
pub struct McpArgs {
    #[command(flatten)]
    input: Paths,
    /// Give out no messages, arguments, results or error messages
    #[arg(long)]
    no_content: bool,
}

impl Settings {
    pub fn mcp(&self, args: McpArgs) -> anyhow::Result<()> {
        let options = args.input.into_options(&self.options)?;
        ensure!(
            !options.paths.iter().any(|path| path == Path::new("-")),
            "standard input carries the protocol, so name a file or a folder"
        );
        let disclosure = Disclosure::with_content_if(!args.no_content);
        mcp::serve(McpSession::start(
            options,
            self.filter.clone(),
            self.thresholds,
            disclosure,
        ))
    }
}
