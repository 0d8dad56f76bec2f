//! The symbols of all objects in one numbering, and which sections they lead to.

use rustc_hash::FxHashMap;
use tram_support::{Diagnostic, Diagnostics, Span};

use crate::asm::{Binding, Definition, Object, Section, Symbol, is_part_of};
use crate::syntax::Expression;

/// The sections that start-up code walks, and that nothing names.
pub(super) const ARRAYS: [&str; 3] = [".preinit_array", ".init_array", ".fini_array"];

pub(super) struct Symbols<'a> {
    pub objects: &'a [Object],
    /// The number of each object's first symbol.
    pub firsts: Vec<usize>,
    /// Each symbol, with the index of its object.
    pub all: Vec<(usize, &'a Symbol)>,
    /// For each, the one that defines it, or else itself.
    pub targets: Vec<usize>,
    globals: FxHashMap<&'a str, usize>,
}

/// What a symbol that the linker defines stands for.
pub(super) enum Bound<'a> {
    Start(&'a str),
    End(&'a str),
    EndOfAll,
}

impl<'a> Bound<'a> {
    pub fn named(name: &'a str) -> Option<Self> {
        let array = |suffix| {
            ARRAYS
                .into_iter()
                .find(|array| name.strip_prefix("__").and_then(|it| it.strip_suffix(suffix)) == Some(&array[1..]))
        };
        match name {
            "_end" => Some(Self::EndOfAll),
            "_etext" => Some(Self::End(".text")),
            "_edata" => Some(Self::End(".data")),
            "__bss_start" => Some(Self::Start(".bss")),
            _ => (name.strip_prefix("__start_").or(array("_start")).map(Self::Start))
                .or(name.strip_prefix("__stop_").or(array("_end")).map(Self::End)),
        }
    }
}

impl<'a> Symbols<'a> {
    pub fn resolve(objects: &'a [Object]) -> Result<Self, Diagnostics> {
        let mut symbols =
            Self { objects, firsts: Vec::new(), all: Vec::new(), targets: Vec::new(), globals: FxHashMap::default() };
        for (index, object) in objects.iter().enumerate() {
            symbols.firsts.push(symbols.all.len());
            symbols.all.extend(object.symbols.iter().map(|symbol| (index, symbol)));
        }
        let mut problems = Diagnostics::new();
        for (id, &(_, symbol)) in symbols.all.iter().enumerate() {
            if symbol.definition.is_none() || symbol.binding == Binding::Local {
                continue;
            }
            let winner = *symbols.globals.entry(&symbol.name).or_insert(id);
            if winner != id && symbol.binding == Binding::Global && symbols.all[winner].1.binding == Binding::Global {
                let error = Diagnostic::error("link-duplicate", format!("`{}` is defined twice", symbol.name));
                let error = error.with_label(symbols.span(id), "").with_label(symbols.span(winner), "the other");
                problems.push(error.with_remedy("rename one, or remove its `.globl`"));
            } else if symbol.binding == Binding::Global {
                symbols.globals.insert(&symbol.name, id);
            }
        }
        let target = |(id, (_, symbol)): (usize, &(usize, &Symbol))| {
            let is_own = symbol.definition.is_some() && symbol.binding == Binding::Local;
            symbols.globals.get(&*symbol.name).copied().filter(|_| !is_own).unwrap_or(id)
        };
        symbols.targets = symbols.all.iter().enumerate().map(target).collect();
        problems.into_result(symbols).map(|(symbols, _)| symbols)
    }

    pub fn span(&self, id: usize) -> Span {
        let (object, symbol) = self.all[id];
        self.objects[object].source.span(symbol.place.clone())
    }

    /// The symbol of this name, which need not be global.
    pub fn entry(&self, name: &str) -> Option<usize> {
        let local = || self.all.iter().position(|(_, symbol)| symbol.name == name && symbol.definition.is_some());
        self.globals.get(name).copied().or_else(local)
    }

    /// The symbols that define those of an expression.
    pub fn used_by(&self, object: usize, expression: &Expression, found: &mut Vec<usize>) {
        expression.visit(&mut |part| {
            if let Expression::Symbol(id) = part {
                found.push(self.targets[self.firsts[object] + *id as usize]);
            }
        });
    }

    /// What the program needs if it starts at `entry`, or everything if there is none.
    pub fn reached_from(&self, entry: Option<usize>) -> Reached {
        let sections = self.objects.iter().map(|object| vec![false; object.sections.len()]).collect();
        let mut reached = Reached { sections, symbols: vec![false; self.all.len()] };
        let all = || {
            self.objects
                .iter()
                .enumerate()
                .flat_map(|(object, it)| it.sections.iter().enumerate().map(move |(index, it)| (object, index, it)))
        };
        let mut waiting: Vec<usize> = entry.into_iter().collect();
        let mut keep = |object: usize, index: usize, waiting: &mut Vec<usize>| {
            let section = &self.objects[object].sections[index];
            // Debugging information keeps nothing alive. What it names and is dropped has the address 0.
            if !std::mem::replace(&mut reached.sections[object][index], true) && section.flags.is_loaded {
                section.expressions().for_each(|expression| self.used_by(object, expression, waiting));
            }
        };
        for (object, index, Section { name, flags, .. }) in all() {
            if entry.is_none() || flags.is_retained || !flags.is_loaded || ARRAYS.iter().any(|it| is_part_of(name, it))
            {
                keep(object, index, &mut waiting);
            }
        }
        while let Some(id) = waiting.pop() {
            let (object, symbol) = self.all[id];
            match &symbol.definition {
                _ if std::mem::replace(&mut reached.symbols[id], true) => {}
                Some(Definition::Label(section, _)) => keep(object, *section, &mut waiting),
                Some(Definition::Equate(value)) => self.used_by(object, value, &mut waiting),
                None if let Some(Bound::Start(name) | Bound::End(name)) = Bound::named(&symbol.name) => {
                    all()
                        .filter(|it| it.2.name == name)
                        .for_each(|(object, index, _)| keep(object, index, &mut waiting));
                }
                None => {}
            }
        }
        reached
    }

    /// An error for each symbol that is needed, but that nothing defines.
    pub fn undefined<'s>(&'s self, reached: &'s Reached) -> impl Iterator<Item = Diagnostic> + 's {
        let is_lacking = |&(id, (_, symbol)): &(usize, &(usize, &Symbol))| {
            let is_optional = symbol.binding == Binding::Weak || Bound::named(&symbol.name).is_some();
            reached.symbols[id] && symbol.definition.is_none() && !is_optional
        };
        self.all.iter().enumerate().filter(is_lacking).take(crate::asm::MOST_ERRORS).map(|(id, (_, symbol))| {
            let defined = || self.all.iter().filter(|it| it.1.definition.is_some()).map(|it| &it.1.name);
            let error = Diagnostic::error("link-undefined", format!("nothing defines `{}`", symbol.name))
                .with_label(self.span(id), "");
            match defined().any(|name| *name == symbol.name) && !symbol.name.starts_with(|c: char| c.is_ascii_digit()) {
                true => error.with_remedy(format!("add `.globl {}` to the file that has it", symbol.name)),
                false => error.with_suggestion(&symbol.name, defined().filter(|name| **name != symbol.name)),
            }
        })
    }

    /// The symbols that are set to expressions, each after those that it uses.
    pub fn equates(&self) -> Result<Vec<usize>, Diagnostic> {
        let value = |id: usize| {
            if let Some(Definition::Equate(value)) = &self.all[id].1.definition { Some(value) } else { None }
        };
        let (mut order, mut is_done) = (Vec::new(), vec![None; self.all.len()]);
        let mut stack: Vec<_> = (0..self.all.len()).map(|id| (id, false)).collect();
        while let Some((id, is_return)) = stack.pop() {
            match (value(id), is_done[id]) {
                _ if is_return => {
                    is_done[id] = Some(true);
                    order.push(id);
                }
                (Some(_), Some(false)) => {
                    let error =
                        Diagnostic::error("link-cycle", format!("`{}` is defined by itself", self.all[id].1.name));
                    return Err(error.with_label(self.span(id), ""));
                }
                (Some(value), None) => {
                    let mut used = Vec::new();
                    self.used_by(self.all[id].0, value, &mut used);
                    is_done[id] = Some(false);
                    stack.push((id, true));
                    stack.extend(used.into_iter().map(|id| (id, false)));
                }
                _ => {}
            }
        }
        Ok(order)
    }
}

pub(super) struct Reached {
    /// By object, and then by section.
    pub sections: Vec<Vec<bool>>,
    pub symbols: Vec<bool>,
}
