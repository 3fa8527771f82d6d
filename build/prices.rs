//! Divides the price table of `genai-prices` by provider, for `src/conversation/prices/bundled.rs`.
//!
//! That crate does not give out its table as data, so Cargo is asked where the crate's files are.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, ensure};
use serde_json::{Value as Json, json};

const CRATE: &str = "genai-prices";
/// Members of a provider or a model that no price depends on.
const UNUSED: [&str; 4] = [
    "description",
    "extractors",
    "price_comments",
    "pricing_urls",
];

/// A Rust expression for the `Parts`.
pub fn parts(out: &Path) -> anyhow::Result<String> {
    let table = fs::read(crate_folder(out)?.join("data/prices.json"))?;
    let mut providers: Vec<Json> = serde_json::from_slice(&table)?;
    for provider in &mut providers {
        drop_unused(provider);
        for model in provider["models"].as_array_mut().context("no models")? {
            drop_unused(model);
        }
    }
    let directory: Json = providers.iter().map(with_any_model).collect();
    let mut tables = String::new();
    for provider in &providers {
        let id = provider["id"].as_str().context("a provider has no id")?;
        let table = with_fallbacks(provider, &providers).to_string();
        tables += &format!("({id:?}, {table:?}),\n");
    }
    let directory = directory.to_string();
    Ok(format!(
        "Some(Parts {{ directory: {directory:?}, tables: &[{tables}] }})"
    ))
}

fn drop_unused(entry: &mut Json) {
    if let Some(members) = entry.as_object_mut() {
        members.retain(|key, _| !UNUSED.contains(&key.as_str()));
    }
}

fn with_any_model(provider: &Json) -> Json {
    let mut provider = provider.clone();
    provider["models"] = json!([{"id": "any", "match": {"starts_with": ""}}]);
    provider
}

/// A provider and those whose models it also sells. They keep their order, since the first that matches is chosen.
fn with_fallbacks(provider: &Json, all: &[Json]) -> Json {
    let fallbacks = provider["fallback_model_providers"].as_array();
    let is_needed =
        |id: &Json| *id == provider["id"] || fallbacks.is_some_and(|ids| ids.contains(id));
    let needed = all.iter().filter(|other| is_needed(&other["id"]));
    needed.cloned().collect()
}

/// Cargo is asked about a package with this one dependency. About ours, it would download what only the tests need.
fn crate_folder(out: &Path) -> anyhow::Result<PathBuf> {
    let manifest = out.join("probe/Cargo.toml");
    fs::create_dir_all(out.join("probe"))?;
    let version = locked_version()?;
    let probe = format!(
        r#"workspace = {{}}
        package = {{ name = "probe", edition = "2024" }}
        lib.path = "none.rs"
        dependencies.{CRATE} = "={version}""#
    );
    fs::write(&manifest, probe)?;
    let output = Command::new(env::var("CARGO")?)
        .args(["metadata", "--offline", "--format-version=1"])
        .args(["--filter-platform", &env::var("TARGET")?])
        .arg("--manifest-path")
        .arg(manifest)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).replace('\n', " ")
    );
    let metadata: Json = serde_json::from_slice(&output.stdout)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let found = packages.find(|package| package["name"] == CRATE);
    let path = found.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(path.context("Cargo does not list it")?).with_file_name(""))
}

fn locked_version() -> anyhow::Result<String> {
    let lock = fs::read_to_string("Cargo.lock")?;
    let name = format!(r#"name = "{CRATE}""#);
    let line = lock.lines().skip_while(|line| *line != name).nth(1);
    let version = line.and_then(|line| line.strip_prefix("version = "));
    Ok(version.context("it is not locked")?.replace('"', ""))
}
