//! What a compiler says of a program's source, as plain data.

use std::collections::BTreeMap;

use index_vec::IndexVec;
use serde::{Deserialize, Serialize};

use crate::{Formula, Type};

macro_rules! ids {
    ($($name:ident $meaning:literal,)*) => {$(
        index_vec::define_index_type! {
            #[doc = $meaning]
            pub struct $name = u32;
        }

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                self.raw().serialize(serializer)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                u32::deserialize(deserializer).map(Self::from_raw)
            }
        }
    )*};
}

ids! {
    SourceFileId "A source file that a program was compiled from.",
    TypeId "A type of the source.",
    ScopeId "A function or a block. Each inlined copy of a function has its own.",
    VariableId "A variable of the source.",
    MarkId "A point of the source.",
}

/// No call has more slots.
pub const MOST_SLOTS: u32 = 1 << 20;

/// A line of a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "(SourceFileId, u32)", into = "(SourceFileId, u32)")]
pub struct Location {
    /// The file.
    pub file: SourceFileId,
    /// The line, from 1.
    pub line: u32,
}

impl From<(SourceFileId, u32)> for Location {
    fn from((file, line): (SourceFileId, u32)) -> Self {
        Self { file, line }
    }
}

impl From<Location> for (SourceFileId, u32) {
    fn from(location: Location) -> Self {
        (location.file, location.line)
    }
}

/// All that is known of a program's source. A program that was compiled without its variables has only scopes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceInfo {
    /// The types.
    pub types: IndexVec<TypeId, Type>,
    /// Each comes after its parent.
    pub scopes: IndexVec<ScopeId, Scope>,
    /// The variables.
    pub variables: IndexVec<VariableId, Variable>,
    /// Only those that some action passes are in the program.
    pub marks: IndexVec<MarkId, Mark>,
    /// The names of the symbols that formulas use. The program may have lost some.
    pub symbols: Vec<String>,
    /// The names of the registers, or whatever else holds a value, that formulas use.
    pub registers: Vec<String>,
    /// By the address of an instruction.
    pub actions: BTreeMap<(u64, When), Vec<Action>>,
}

/// A function, an inlined copy of one, or a block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    /// Its name, if it is a function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// Where the function is defined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    /// The symbol of a function that has code of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// What is round a block, or round the call of an inlined function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<ScopeId>,
    /// The line of that call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<Location>,
}

/// An argument, a local or a global variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variable {
    /// A global's has its namespaces.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: TypeId,
    /// A global has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<ScopeId>,
    /// Whether it is a global that only its own file can name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_static: bool,
    /// Its place among the arguments, from 1; or 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub argument: u32,
    /// Where it is declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<Location>,
    /// Where it is throughout its scope. Without one, each mark says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub home: Vec<Piece>,
}

/// A variable or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    /// Its value, or its address.
    pub formula: Formula,
    /// The formula gives the address. That is in the space of the formula's symbol, if it has one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_memory: bool,
    /// The offset and the size of a part, in bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<(u64, u64)>,
}

/// A point of the source, with what the variables hold there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// What happens there.
    pub kind: MarkKind,
    /// Its line.
    pub at: Location,
    /// The innermost scope round it.
    pub scope: ScopeId,
    /// Where this is known to be even, the source does not come here, although the code does.
    #[serde(default, skip_serializing_if = "Formula::is_empty")]
    pub only: Formula,
    /// A variable that has no home and is not among these is optimised out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<(VariableId, Piece)>,
    /// The memory that may not hold what the source says.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unsettled: Vec<Stretch>,
}

/// What a [`Mark`] stands before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    /// The first line of a function.
    First,
    /// Any other line.
    Line,
    /// A line to which a loop comes back, as for the step of a `for`. Steps end here, but breakpoints are not set here.
    Again,
    /// A loop within a line. It only brings the values up to date.
    Within,
    /// A call, which may have been inlined.
    Call,
}

/// Some bytes of memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    /// If this is unknown, they may be anywhere.
    pub start: Formula,
    /// With 0, they are all of the object that `start` points into.
    pub size: u64,
}

/// When an instruction's actions are performed. All are between two instructions, and in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum When {
    /// It has run. If it completes a call or a return, these actions still belong to the function that it leaves.
    After,
    /// It has run, and the next in memory follows.
    Onward,
    /// It has run, and a transfer follows. These replace the target's [`Entering`](Self::Entering).
    Taken,
    /// A transfer has come to it, or the program starts with it.
    Entering,
}

impl When {
    /// Each with its word in a program's text.
    pub const WORDS: [(Self, &str); 4] =
        [(Self::After, "after"), (Self::Onward, "onward"), (Self::Taken, "taken"), (Self::Entering, "entering")];
}

/// What the debugger does to keep up with a program. A condition holds if it is odd or has no terms.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// A function starts, with empty slots.
    Enter {
        /// Its lines do not overlap, so the last mark always says where it is.
        #[serde(default, skip_serializing_if = "is_default")]
        is_stepwise: bool,
    },
    /// The transfer that this instruction completes is a call, although the processor takes it for a jump.
    Call,
    /// Fills a slot.
    Let(u32, Formula),
    /// Fills it where a condition holds, and empties it where that is not known.
    LetIf(Formula, u32, Formula),
    /// Passes a mark.
    Pass {
        /// The mark.
        mark: MarkId,
        /// The condition.
        #[serde(default, skip_serializing_if = "Formula::is_empty")]
        only: Formula,
        /// What the schedule has unsettled, beside the mark's own.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        unsettled: Vec<Stretch>,
    },
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The next row of one of the tables.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Symbol(String),
    Register(String),
    Type(Type),
    Scope(Scope),
    Variable(Variable),
    Mark(Mark),
}

impl SourceInfo {
    /// The rows of all tables but the actions, each as a line of JSON.
    pub fn entries(&self) -> impl Iterator<Item = String> {
        (self.symbols.iter().cloned().map(Entry::Symbol))
            .chain(self.registers.iter().cloned().map(Entry::Register))
            .chain(self.types.iter().cloned().map(Entry::Type))
            .chain(self.scopes.iter().cloned().map(Entry::Scope))
            .chain(self.variables.iter().cloned().map(Entry::Variable))
            .chain(self.marks.iter().cloned().map(Entry::Mark))
            .map(|entry| serde_json::to_string(&entry).expect("an entry is plain data"))
    }

    /// Adds one of those. Once all are there, they need a [check](Self::check).
    pub fn add_entry(&mut self, json: &str) -> serde_json::Result<()> {
        match serde_json::from_str(json)? {
            Entry::Symbol(name) => self.symbols.push(name),
            Entry::Register(name) => self.registers.push(name),
            Entry::Type(ty) => _ = self.types.push(ty),
            Entry::Scope(scope) => _ = self.scopes.push(scope),
            Entry::Variable(variable) => _ = self.variables.push(variable),
            Entry::Mark(mark) => _ = self.marks.push(mark),
        }
        Ok(())
    }

    /// Says which entry refers to something that is missing, given the number of source files.
    pub fn check(&self, files: usize) -> Result<(), String> {
        fn all<T>(kind: &str, rows: &[T], is_sound: impl Fn(usize, &T) -> bool) -> Result<(), String> {
            let unsound = rows.iter().enumerate().find(|(index, row)| !is_sound(*index, row));
            unsound.map_or(Ok(()), |(index, _)| Err(format!("{kind} {index} refers to something that is not there")))
        }
        let is_line = |at: Option<Location>| at.is_none_or(|at| at.file < files);
        all("type", &self.types.raw, |_, ty| ty.parts().iter().all(|&part| part < self.types.len()))?;
        all("scope", &self.scopes.raw, |index, scope| {
            scope.parent.map_or(scope.function.is_some(), |it| it < index) && is_line(scope.at) && is_line(scope.call)
        })?;
        all("variable", &self.variables.raw, |_, it| {
            it.ty < self.types.len() && it.scope.is_none_or(|scope| scope < self.scopes.len()) && is_line(it.at)
        })?;
        all("mark", &self.marks.raw, |_, it| {
            it.scope < self.scopes.len()
                && is_line(Some(it.at))
                && it.values.iter().all(|it| it.0 < self.variables.len())
        })?;
        let is_sound = |action: &Action| match *action {
            Action::Let(slot, _) | Action::LetIf(_, slot, _) => slot < MOST_SLOTS,
            Action::Pass { mark, .. } => mark < self.marks.len(),
            Action::Enter { .. } | Action::Call => true,
        };
        match self.actions.iter().find(|(_, actions)| !actions.iter().all(is_sound)) {
            Some(((address, _), _)) => {
                Err(format!("instruction {address} refers to a mark or a slot that is not there"))
            }
            None => Ok(()),
        }
    }

    /// Whether any of the program was compiled with its variables.
    pub fn has_marks(&self) -> bool {
        !self.actions.is_empty()
    }

    /// A scope and those round it, out through inlined calls.
    pub fn outwards(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&it| self.scopes[it].parent)
    }

    /// The function that a scope is in, and then those into which that was inlined.
    pub fn functions_round(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        self.outwards(scope).filter(|&it| self.scopes[it].function.is_some())
    }

    /// The first of those.
    pub fn function_of(&self, scope: ScopeId) -> ScopeId {
        self.functions_round(scope).next().unwrap_or(scope)
    }

    /// The name of that.
    pub fn function_name(&self, scope: ScopeId) -> &str {
        self.scopes[self.function_of(scope)].function.as_deref().unwrap_or_default()
    }
}
