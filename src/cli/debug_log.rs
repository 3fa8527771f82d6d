//! `--debug-log`. It is a file, because the explorer has the terminal and a command its output.

use std::fs::File;
use std::path::Path;

use anyhow::Context;
use tracing_subscriber::prelude::*;

pub fn start(path: &Path) -> anyhow::Result<()> {
    let file = File::options().create(true).append(true).open(path);
    let file = file.with_context(|| format!("cannot write {}", path.display()))?;
    // Only our own events: a library's may quote a request.
    let ours =
        tracing_subscriber::filter::Targets::new().with_target("tracetail", tracing::Level::DEBUG);
    let lines = tracing_subscriber::fmt::layer().with_writer(file);
    tracing_subscriber::registry().with(ours).with(lines).init();
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), "started");
    Ok(())
}
