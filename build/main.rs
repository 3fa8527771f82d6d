//! Prepares the data that the library embeds.

mod dialects;
mod prices;

use std::path::PathBuf;
use std::{env, fs};

fn main() -> anyhow::Result<()> {
    println!("cargo::rerun-if-changed=assets/dialects");
    println!("cargo::rerun-if-changed=Cargo.lock");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("dialects.rs"), dialects::list()?)?;
    // Only speed depends on it, so it fails no build.
    let parts = prices::parts(&out).unwrap_or_else(|error| {
        println!("cargo::warning=the price table stays whole, and loads slower: {error:#}");
        "None".into()
    });
    Ok(fs::write(out.join("prices.rs"), parts)?)
}
