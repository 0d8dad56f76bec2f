//! The source of a new behaviour plugin, with an empty function for each operation that needs one.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use tram_support::{Diagnostic, Diagnostics};

use super::BEHAVIOUR;
use super::library::Language;
use crate::{Module, Opset};

/// Writes the source of a plugin beside the `.opp` file at `path`, for those of its operations that no DAG defines.
/// Gives the source's path.
pub fn write_skeleton(path: &Path, language: Language) -> Result<PathBuf, Diagnostics> {
    let (module, _) = Module::load(path)?;
    let opset = Opset::shipped().with_module(module.clone());
    let mut seen = FxHashSet::default();
    let ids = module.operations().iter().filter_map(|operation| opset.find(&operation.name));
    let needy = ids.filter(|&id| seen.insert(id) && opset.defining_dag(id).is_none());

    let (mut functions, mut entries) = (Vec::new(), String::new());
    let mut identifiers = FxHashSet::default();
    for operation in needy.map(|id| opset.operation(id)) {
        let (inputs, outputs) = (operation.inputs.len(), operation.outputs.len());
        let name = escaped(&operation.name, language);
        let words = operation.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut function = words.fold("run".to_owned(), |name, word| name + "_" + &word.to_ascii_lowercase());
        while !identifiers.insert(function.clone()) {
            function += &format!("_{}", functions.len());
        }
        let (text, entry) = match language {
            Language::C => (
                format!(
                    "/* Reads inputs[{inputs}] and writes outputs[{outputs}]; `state` is a unit_state. */\n\
                     static void {function}(void *state, tram_host *host, const uint64_t *inputs, uint64_t *outputs) {{\n    \
                     host->fail(host, \"{name} is not written yet\");\n}}\n"
                ),
                format!("    {{\"{name}\", {inputs}, {outputs}, {function}}},\n"),
            ),
            Language::Rust => (
                format!(
                    "    fn {function}(&mut self, host: &Host, _inputs: [u64; {inputs}]) -> [u64; {outputs}] {{\n        \
                     host.fail(\"{name} is not written yet\");\n        [0; {outputs}]\n    }}\n"
                ),
                format!("    (c\"{name}\", {inputs}, {outputs}, State::{function}),\n"),
            ),
        };
        functions.push(text);
        entries.push_str(&entry);
    }
    if functions.is_empty() {
        let problem = Diagnostic::error("plugin-needless", format!("no operation of {} needs a plugin", module.name()));
        return Err(problem.with_remedy("a plugin serves the operations that have no DAG").into());
    }

    let template = match language {
        Language::C => include_str!("../../interface/skeleton.c"),
        Language::Rust => include_str!("../../interface/skeleton.rs.in"),
    };
    let source = path.with_extension(language.extension());
    BEHAVIOUR.write_skeleton(
        &source,
        &template.replace("@FUNCTIONS@", &functions.join("\n")).replace("@ENTRIES@", &entries),
    )?;
    Ok(source)
}

/// A name as the inside of a string literal, with all but letters, digits and underscores escaped.
fn escaped(name: &str, language: Language) -> String {
    let escape = |c: char| match language {
        _ if c.is_ascii_alphanumeric() || c == '_' => c.to_string(),
        Language::C => c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
        Language::Rust => c.escape_unicode().to_string(),
    };
    name.chars().map(escape).collect()
}
