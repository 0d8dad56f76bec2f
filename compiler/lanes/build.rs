//! Gathers the crate's sources into one text, since translations that are kept in the cache depend on them.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn gather(path: &Path, all: &mut Vec<u8>) -> io::Result<()> {
    if path.is_file() {
        all.extend(fs::read(path)?);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| gather(entry, all))
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut all = Vec::new();
    gather(Path::new("src"), &mut all)?;
    fs::write(PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("sources"), all)
}
