//! Tests that are files. Each holds its input, its machines and its expectation, so a new case is a new file.
//!
//! ```text
//! # machines: quad minimal
//! the input, in a language in which `#` starts a comment
//!
//! #> on quad
//! #> what is expected there
//! ```
//!
//! `UPDATE_EXPECT=1` writes the lines that start with `#>`.

use std::path::Path;

use tram_adf::Machine;

/// Demands of each file in the folder that `outcome` gives what it expects, for its text and each of its machines.
pub fn run(folder: impl AsRef<Path>, outcome: impl Fn(&str, &Machine) -> String) {
    let mut paths: Vec<_> = folder.as_ref().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert!(!paths.is_empty(), "{} holds no tests", folder.as_ref().display());

    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        let input: Vec<_> = text.lines().filter(|line| !line.starts_with("#>")).collect();
        let mut refreshed = format!("{}\n\n", input.join("\n").trim_end());
        for name in setting(&text, "machines").split_whitespace() {
            // Shown only on failure, which it then places.
            println!("{} on {name}", path.display());
            let machine = tram_adf::shipped(name).expect("only shipped machines can be named");
            refreshed += &format!("#> on {name}\n");
            for line in outcome(&text, &machine).lines() {
                refreshed += format!("#> {line}").trim_end();
                refreshed.push('\n');
            }
        }
        expect_test::expect_file![&path].assert_eq(&refreshed);
    }
}

/// The rest of the line that starts with `# NAME:`, which the file must have.
pub fn setting<'a>(text: &'a str, name: &str) -> &'a str {
    let start = format!("# {name}:");
    let found = text.lines().find_map(|line| line.strip_prefix(&start));
    found.unwrap_or_else(|| panic!("no line starts with `{start}` in\n{text}")).trim()
}
