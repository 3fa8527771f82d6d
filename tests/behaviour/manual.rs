//! The parts of the manual that come from the code, and the order of imports.

use crate::support::{Folder, assert_has, repository};

fn read(path: &str) -> String {
    std::fs::read_to_string(repository(path))
        .unwrap()
        .replace("\r\n", "\n")
}

#[test]
fn the_findings_page_is_what_explain_writes() {
    let written = Folder::new().run(&["explain", "--markdown"]).stdout;
    assert!(
        read("docs/findings.md") == written,
        "run: cargo run -- explain --markdown > docs/findings.md"
    );
}

#[test]
fn the_explorers_page_has_every_key() {
    assert_has(
        &read("docs/explorer.md"),
        &[&tracetail::tui::key_manual().concat()],
    );
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    for args in [
        &["completions", "bash"][..],
        &["completions", "zsh"],
        &["man"],
        &["--help"],
    ] {
        assert_has(
            &Folder::new().run(args).stdout,
            &["split", "export", "listen"],
        );
    }
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let library = read("src/lib.rs");
    let modules: Vec<_> = library
        .lines()
        .filter_map(|line| line.strip_prefix("pub mod ")?.strip_suffix(';'))
        .collect();
    for (at, module) in modules.iter().enumerate() {
        for file in walkdir::WalkDir::new(repository("src").join(module))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            let code = std::fs::read_to_string(file.path()).unwrap();
            // A list of modules would hide them from the search below.
            assert!(!code.contains("use crate::{"), "{file:?}");
            let later = modules[at + 1..]
                .iter()
                .find(|later| code.contains(&format!("crate::{later}")));
            assert_eq!(later, None, "{file:?}");
        }
    }
}
