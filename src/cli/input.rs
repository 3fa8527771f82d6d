//! What a command reads.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;

use crate::engine::Options;
use crate::ingest::journal;

#[derive(Args, Clone, Default)]
pub struct Paths {
    /// Files or folders of spans or of a coding agent's logs; - is standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Read the logs of Claude Code, Codex, Gemini CLI and pi from their usual folders
    #[arg(long, conflicts_with = "paths")]
    pub agents: bool,
}

impl Paths {
    pub fn of(paths: Vec<PathBuf>) -> Self {
        Self {
            paths,
            agents: false,
        }
    }

    /// Whether the user named nothing to read.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && !self.agents
    }

    /// The arguments that read the same input again.
    pub fn arguments(&self) -> Vec<OsString> {
        if self.agents {
            return vec!["--agents".into()];
        }
        self.paths.iter().map(OsString::from).collect()
    }

    /// The options that read this input.
    pub fn into_options(self, base: &Options) -> anyhow::Result<Options> {
        tracing::debug!(input = ?self.arguments(), "reading");
        if self.agents {
            let folders = journal::usual_folders();
            ensure!(
                !folders.is_empty(),
                "found no logs of Claude Code, Codex, Gemini CLI or pi in their usual folders; name the folder that has them"
            );
            return Ok(Options {
                paths: folders.into_iter().map(|(_, folder)| folder).collect(),
                wanted: Some(journal::is_log),
                ..base.clone()
            });
        }
        ensure!(
            !self.is_empty(),
            "name a file, a folder or - to read, or try `tracetail demo`"
        );
        Ok(Options {
            paths: self.paths,
            ..base.clone()
        })
    }
}
