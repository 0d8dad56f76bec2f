//! Layout templates: the records that describe an instruction, with every target-specific token taken out.
//!
//! What remains is a tree of classes, and for each property the way that its value takes through them. In
//!
//! ```text
//! class Base<string text> : Instruction { let AsmString = text; }
//! class Binary<string name> : Base<name # "\t$d, $a, $b">;
//! def ADD : Binary<"add">;
//! ```
//!
//! `AsmString` is set in `Base`, and comes through `text`. So it is put together one record further out, in `Binary`,
//! which the mnemonic reaches through `name`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::features::{Features, Role};
use crate::target::lexer::is_name;

/// In the name of a class, these stand for the target's name and for that of the first instruction that needs it.
pub const TARGET: &str = "{target}";
pub const NAME: &str = "{name}";

/// A layout has at most this many records.
pub const MOST_RECORDS: usize = 256;

/// The fields that hold the results and the inputs.
pub const OPERAND_LISTS: [&str; 2] = ["OutOperandList", "InOperandList"];

/// The parameters that a value passes through, the last being of the class that uses it. It is written out in the
/// record that gives the first its argument, or with no parameters where it is used.
pub type Through = Vec<String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    /// The record that derives from it.
    pub parent_of: usize,
    /// In their order.
    pub parameters: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    /// The record that sets the field.
    pub set_in: usize,
    pub through: Through,
}

/// How the type of an operand reaches the record that lists the operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Operand {
    pub is_result: bool,
    pub role: Role,
    pub through: Through,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    /// The `def`, and then its classes, each before its own parents.
    pub records: Vec<Class>,
    /// The record that derives from LLVM's `Instruction`.
    pub root: usize,
    /// The record that lays out the encoding.
    pub format: usize,
    /// How each fixed field reaches that, starting at the opcode's end of the word.
    pub fixed: Vec<Through>,
    /// By the names of LLVM's fields.
    pub properties: BTreeMap<String, Route>,
    pub operands: Vec<Operand>,
    /// How the two parts of `AsmString` reach the record that joins them, and whether that uses `!strconcat` or `#`.
    pub mnemonic: Through,
    pub syntax: Through,
    pub uses_strconcat: bool,
}

/// The instructions of a template that have the same features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Examples {
    pub features: Features,
    /// The name of each, and its mnemonic.
    pub instructions: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// The index of the last source that has it.
    pub source: usize,
    pub layout: Layout,
    pub examples: Vec<Examples>,
}

impl Layout {
    /// For a row that no template is near: one plain class, and all else in the `def`.
    pub fn auxiliary() -> Self {
        let fields = [(OPERAND_LISTS[0], "oops"), (OPERAND_LISTS[1], "iops"), ("AsmString", "asm")];
        let parameters = fields.map(|(_, parameter)| parameter.to_owned()).into();
        let route =
            |(field, parameter): (&str, &str)| (field.into(), Route { set_in: 1, through: vec![parameter.into()] });
        Self {
            records: vec![Class::default(), Class { name: format!("{TARGET}Auxiliary"), parent_of: 0, parameters }],
            root: 1,
            properties: fields.map(route).into(),
            ..Self::default()
        }
    }

    /// A record, and then each that derives from it, down to the `def`.
    pub fn heirs(&self, record: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(record), |&it| (it > 0).then(|| self.records[it].parent_of))
    }

    /// The record in which a value is written out.
    pub fn origin(&self, route: &Route) -> usize {
        self.heirs(route.set_in).nth(route.through.len()).unwrap_or(0)
    }

    /// Whether what a record sets outlasts the defaults of `Instruction` and of the root.
    pub fn overrides_root(&self, record: usize) -> bool {
        let is_heir = self.heirs(self.root).any(|heir| heir == record);
        is_heir || record > self.root && self.heirs(record).all(|heir| heir != self.root)
    }

    fn parameters(&self) -> impl Iterator<Item = &String> {
        let routes = self.properties.values().map(|route| &route.through);
        let operands = self.operands.iter().map(|operand| &operand.through);
        routes.chain(operands).chain(&self.fixed).chain([&self.mnemonic, &self.syntax]).flatten()
    }

    /// Drops the classes and the parameters that carry nothing that a table has, so that more layouts are equal.
    pub fn pruned(mut self) -> Self {
        let ends = self.properties.values().map(|route| route.set_in).chain([self.root, self.format]);
        let kept: BTreeSet<_> = ends.flat_map(|end| self.heirs(end)).collect();
        let used: BTreeSet<_> = self.parameters().cloned().collect();
        let moved = |record: usize| kept.range(..record).count();
        self.records = kept.iter().map(|&record| self.records[record].clone()).collect();
        for class in &mut self.records {
            class.parent_of = moved(class.parent_of);
            class.parameters.retain(|name| used.contains(name));
        }
        (self.root, self.format) = (moved(self.root), moved(self.format));
        self.properties.values_mut().for_each(|route| route.set_in = moved(route.set_in));
        self
    }

    /// Why no description can be written from it. Its file may have been edited.
    pub fn fault(&self) -> Option<String> {
        let mut ends = self.properties.values().map(|route| route.set_in).chain([self.root, self.format]);
        if self.records.len() > MOST_RECORDS || ends.any(|end| end >= self.records.len()) {
            return Some(format!("names a record that it does not have, or has over {MOST_RECORDS}"));
        }
        let follows = |index: usize| self.heirs(index - 1).any(|heir| heir == self.records[index].parent_of);
        if let Some(index) = (1..self.records.len()).find(|&index| !follows(index)) {
            return Some(format!("has the class `{}` out of order", self.records[index].name));
        }
        let classes = self.records[1..].iter().map(|class| class.name.replace(TARGET, "T").replace(NAME, "N"));
        let unfit = classes.chain(self.parameters().cloned()).find(|name| !is_name(name));
        unfit.map(|name| format!("has `{}`, which is not a name in TableGen", name.escape_debug()))
    }
}
