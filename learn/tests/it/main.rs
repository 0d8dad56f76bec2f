//! The tests read a small target of their own, `data/Wren.td`, and what tram writes for its own tables.

mod damage;
mod import;
mod like;

use std::fs;
use std::path::{Path, PathBuf};

use tram_isa::Isa;
use tram_learn::Target;
use tram_osal::Opset;
use tram_tgen::table::{Backend, File, MAIN};

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name)
}

fn wren() -> Target {
    Target::read(&data("Wren.td"), &[]).unwrap()
}

fn table(name: &str) -> (Isa, Backend) {
    let isa = Isa::load(name, &Opset::shipped()).unwrap().0;
    let backend = Backend::generate(&isa).unwrap();
    (isa, backend)
}

/// Gives the main file.
fn write(folder: &Path, files: &[File]) -> PathBuf {
    files.iter().for_each(|file| fs::write(folder.join(&file.name), file.to_string()).unwrap());
    folder.join(MAIN)
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}
