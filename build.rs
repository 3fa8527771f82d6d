//! Lists the files of `assets/dialects`, so that a new dialect is one new file.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=assets/dialects");
    let mut entries = Vec::new();
    for entry in fs::read_dir("assets/dialects")? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        if let Some(name) = file.strip_suffix(".toml") {
            entries.push(format!(
                r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/dialects/{file}"))),"#
            ));
        }
    }
    entries.sort();
    let folder = env::var_os("OUT_DIR").expect("Cargo sets it");
    let list = format!("&[{}]", entries.join("\n"));
    fs::write(Path::new(&folder).join("dialects.rs"), list)
}
