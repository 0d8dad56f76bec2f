//! The few questions and edits for which a module is read as text, since stock tools have no option for them.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::Path;

use tram_osal::ByteOrder;
use tram_support::Diagnostic;
use tram_tgen::Llvm;

pub(super) fn read(llvm: &Llvm, module: &Path) -> Result<String, Diagnostic> {
    // From standard input, so that the text does not name a temporary file.
    let input = File::open(module).map_err(|error| Diagnostic::io("read", module, &error))?;
    let output = Llvm::run(llvm.tool("opt").args(["-S", "-disable-verify"]).stdin(input))?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The byte order and the width of pointers, if the module states a layout.
pub(super) fn layout(text: &str) -> Option<(ByteOrder, u32)> {
    let layout = text.lines().find_map(|line| line.strip_prefix("target datalayout = "))?.trim().trim_matches('"');
    let order = if layout.split('-').any(|part| part == "E") { ByteOrder::Big } else { ByteOrder::Little };
    let bits = layout.split('-').find_map(|part| part.strip_prefix("p:")?.split(':').next()?.parse().ok());
    (!layout.is_empty()).then_some((order, bits.unwrap_or(64)))
}

/// Whether the module defines a constant of this name, whose value clang may have put where it is read.
pub(super) fn has_constant(text: &str, name: &str) -> bool {
    let start = format!("@{name} = ");
    let mut words = text.lines().filter_map(|line| line.strip_prefix(&start)).flat_map(str::split_whitespace);
    words.find(|word| ["constant", "global", "external", "weak"].contains(word)) == Some("constant")
}

/// Has the effect of `-fno-builtin-NAME` on LLVM's optimiser.
pub(super) fn without_builtins(text: &str, names: &[&str]) -> String {
    let added: String = names.iter().map(|name| format!("\"no-builtin-{name}\" ")).collect();
    let edit = |line: &str| match line.strip_suffix('}').filter(|_| line.starts_with("attributes #")) {
        Some(start) => format!("{start}{added}}}\n"),
        None => format!("{line}\n"),
    };
    text.lines().map(edit).collect()
}

/// Gives other names to functions and variables that the module only declares. A new name may be there already.
pub(super) fn renamed(text: &str, names: &BTreeMap<&str, &str>) -> String {
    let is_declaration =
        |line: &str| line.starts_with("declare ") || line.starts_with('@') && line.contains(" = extern");
    let is_definition = |line: &&str| line.starts_with("define ") || line.starts_with('@') && !is_declaration(line);
    let lines = Vec::from_iter(text.lines().map(|line| rename_in(line, names)));
    let mut known: HashSet<_> = lines.iter().map(String::as_str).filter(is_definition).map(first_global).collect();
    let kept = lines.iter().filter(|line| !is_declaration(line) || known.insert(first_global(line)));
    kept.flat_map(|line| [line, "\n"]).collect()
}

/// The name that `text` starts with, in its quotes if it has any.
fn name_at(text: &str) -> &str {
    let end = match text.strip_prefix('"') {
        Some(quoted) => quoted.find('"').map(|end| end + 2),
        None => text.find(|each: char| !each.is_ascii_alphanumeric() && !"_.$-".contains(each)),
    };
    &text[..end.unwrap_or(text.len())]
}

fn first_global(line: &str) -> &str {
    line.split_once('@').map_or("", |(_, rest)| name_at(rest))
}

/// A string holds no quote, so every other piece between quotes is code.
fn rename_in(line: &str, names: &BTreeMap<&str, &str>) -> String {
    let rename = |(index, piece): (usize, &str)| {
        let new = names.get(name_at(piece)).filter(|_| index > 0);
        new.map_or_else(|| piece.to_owned(), |new| format!("{new}{}", &piece[name_at(piece).len()..]))
    };
    let edit = |(index, piece): (usize, &str)| match index % 2 {
        0 => Vec::from_iter(piece.split('@').enumerate().map(rename)).join("@"),
        _ => piece.to_owned(),
    };
    Vec::from_iter(line.split('"').enumerate().map(edit)).join("\"")
}

#[cfg(test)]
mod tests {
    #[test]
    fn renaming_spares_strings_and_longer_names_and_declares_nothing_twice() {
        let text = "@s = constant [2 x i8] c\"@f\"\ndeclare void @f()\ndeclare void @f2()\ndeclare void @real()\n\
                    define void @g() {\n  call void @f()\n  call void @real()\n}\n";
        let expected = "@s = constant [2 x i8] c\"@f\"\ndeclare void @f2()\ndeclare void @f()\n\
                        define void @g() {\n  call void @g()\n  call void @f()\n}\n";
        assert_eq!(super::renamed(text, &[("f", "g"), ("real", "f")].into()), expected);
    }
}
