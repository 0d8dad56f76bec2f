//! Generates a whole LLVM back end from an instruction table.
//!
//! No row says what it is for. Each thing that compiled code needs, from an addition to a return, is a *goal*, and a
//! search finds the row, or the pair of rows, that is proved to reach it. What none reaches is left to the emulations
//! that the back ends of machines have too. The resulting plan becomes TableGen's records and a description for the
//! fixed C++ in `plugin/table`.
//!
//! ```
//! use tram_tgen::table::Backend;
//!
//! let (isa, _warnings) = tram_isa::Isa::load("rv32im", &tram_osal::Opset::shipped())?;
//! let backend = Backend::generate(&isa)?;
//! assert!(backend.errors().is_empty());
//! assert!(backend.tablegen().iter().any(|file| file.to_string().contains("(SLTIU (XOR $a, $b), 1)")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod description;
mod function;
mod goal;
mod instruction;
mod names;
mod plan;
mod registers;
mod search;
mod td;

use tram_isa::{Isa, RowId};
use tram_osal::{ByteOrder, Flat, OpId, Opset};
use tram_support::{Diagnostic, Diagnostics};

use crate::node::Vocabulary;
use crate::{Lack, Selection};
use instruction::InstrId;
use plan::Plan;
use registers::Registers;
pub use td::{File, Item, MAIN, Record};

/// The generated part of a table's plugin, and an account of it.
#[derive(Clone, Debug)]
pub struct Backend {
    order: ByteOrder,
    tablegen: Vec<File>,
    /// The names and texts of all the generated files.
    generated: Vec<(String, String)>,
    errors: Diagnostics,
    lacks: Vec<Lack>,
    selections: Vec<(RowId, Selection)>,
    operations: Vec<OpId>,
    compounds: Vec<Compound>,
}

/// A row that computes a word from others in several steps. Patterns find only some spellings of that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compound {
    /// The text of an `asm` statement that the plugin turns into it.
    pub statement: String,
    /// What it computes.
    pub flat: Flat,
    /// How many inputs it has.
    pub inputs: usize,
    /// Its cycles.
    pub latency: u32,
}

impl Backend {
    /// The back end, as far as the table allows one. This needs no LLVM, and fails only if no register holds a word.
    pub fn generate(isa: &Isa) -> Result<Self, Diagnostic> {
        let shipped = Opset::shipped();
        let vocabulary = Vocabulary::new(&shipped, isa.order, 32);
        let plan = Plan::new(isa, Registers::new(isa)?, &vocabulary);
        let tablegen = td::files(&plan);
        let cpp = [("Name.inc", description::names(&plan)), ("Description.inc", description::cpp(&plan))];
        let files = tablegen.iter().map(|file| (file.name.clone(), file.to_string()));
        let compound = |(id, flat): &(InstrId, Flat)| {
            let instr = &plan.instrs[*id];
            Compound {
                statement: Plan::row_statement(instr),
                flat: flat.clone(),
                inputs: instr.inputs.len(),
                latency: instr.latency,
            }
        };
        Ok(Self {
            compounds: plan.fusible.iter().map(compound).collect(),
            order: isa.order,
            generated: files.chain(cpp.map(|(name, text)| (name.into(), text))).collect(),
            tablegen,
            selections: isa.rows.indices().filter_map(|row| Some((row, plan.selection(row)?))).collect(),
            operations: plan.statements.iter().filter_map(|statement| statement.operation).collect(),
            errors: plan.errors,
            lacks: plan.lacks,
        })
    }

    /// The target description, [`MAIN`] first.
    pub fn tablegen(&self) -> &[File] {
        &self.tablegen
    }

    /// What C needs and the table lacks. If there is nothing, the plugin can be built.
    pub fn errors(&self) -> &Diagnostics {
        &self.errors
    }

    /// What no one row does, and what is done in its place.
    pub fn lacks(&self) -> &[Lack] {
        &self.lacks
    }

    /// For the rows that LLVM chooses, and for those that compute a result that it never asks of them.
    pub fn selections(&self) -> &[(RowId, Selection)] {
        &self.selections
    }

    /// The rows that are worth looking for by their meaning.
    pub fn compounds(&self) -> &[Compound] {
        &self.compounds
    }

    /// The operations of the table's set that C can call by their macros.
    pub fn operations(&self) -> &[OpId] {
        &self.operations
    }
}
