//! What a command reads.

use std::path::PathBuf;

use anyhow::ensure;
use clap::Args;

use crate::engine::Options;

#[derive(Args, Default)]
pub struct Paths {
    /// Files or folders of spans; - is standard input
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

impl Paths {
    pub fn of(paths: Vec<PathBuf>) -> Self {
        Self { paths }
    }

    /// Whether the user named nothing to read.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// The options that read this input.
    pub fn into_options(self, base: &Options) -> anyhow::Result<Options> {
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
