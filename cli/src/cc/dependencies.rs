//! `-M` and its kin, which write rules for make.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use tram_compiler::{Product, Stage};

const LINE_WIDTH: usize = 76;

/// They come with one dash, and are respelled.
#[derive(clap::Args)]
pub struct DependencyArgs {
    #[arg(long = "M", hide = true)]
    only_rules: bool,
    #[arg(long = "MM", hide = true)]
    only_own_rules: bool,
    #[arg(long = "MD", hide = true)]
    also_rules: bool,
    #[arg(long = "MMD", hide = true)]
    also_own_rules: bool,
    #[arg(long = "MF", hide = true)]
    rules_file: Option<PathBuf>,
    #[arg(long = "MT", hide = true)]
    targets: Vec<String>,
    #[arg(long = "MQ", hide = true)]
    escaped_targets: Vec<PathBuf>,
    #[arg(long = "MP", hide = true)]
    has_empty_rules: bool,
    #[arg(long = "MG", hide = true)]
    may_be_missing: bool,
}

impl DependencyArgs {
    /// The stage, if rules are all that is wanted.
    pub fn stage(&self) -> Option<Stage> {
        (self.only_rules || self.only_own_rules).then_some(Stage::Headers { may_be_missing: self.may_be_missing })
    }

    pub fn lists_system_headers(&self) -> bool {
        !self.only_own_rules && !self.also_own_rules
    }

    pub fn named_file(&self) -> Option<PathBuf> {
        self.rules_file.clone()
    }

    /// Where the rule for an output goes, if one is wanted beside it.
    pub fn file(&self, output: &Path) -> Option<PathBuf> {
        (self.also_rules || self.also_own_rules).then(|| self.named_file().unwrap_or(output.with_extension("d")))
    }

    /// The rule by which `target` depends on what was read for these products, and on the machine's `design`.
    pub fn rule(&self, target: &Path, products: &[&Product], design: &[PathBuf]) -> String {
        let mut targets = Vec::from_iter(self.targets.iter().cloned().chain(self.escaped_targets.iter().map(escaped)));
        targets.extend(targets.is_empty().then(|| escaped(target)));
        let mut text = targets.join(" ") + ":";

        // An empty rule keeps make from stopping once a file is gone. A source gets none.
        let own = products.iter().flat_map(|it| it.inputs.iter().enumerate());
        let own = own.map(|(index, file)| (file, index > 0 && self.has_empty_rules));
        let cached = products.iter().flat_map(|it| &it.cached_inputs).chain(design).map(|file| (file, true));
        let (mut seen, mut empty_rules) = (HashSet::new(), String::new());
        for (file, may_go) in own.chain(cached).filter(|(file, _)| seen.insert(*file)) {
            let (name, used) = (escaped(file), text.len() - text.rfind('\n').unwrap_or(0));
            text += if used + name.len() > LINE_WIDTH { " \\\n " } else { " " };
            text += &name;
            empty_rules.extend(may_go.then(|| format!("{name}:\n")));
        }
        format!("{text}\n{empty_rules}")
    }
}

fn escaped(file: impl AsRef<Path>) -> String {
    file.as_ref().to_string_lossy().replace('$', "$$").replace('#', "\\#").replace(' ', "\\ ").replace(':', "\\:")
}
