//! The properties of a row, gathered from the records that the back end has made for it.

use rustc_hash::FxHashMap;
use tram_tgen::table::Record;

use crate::features::{Features, Role};
use crate::template::OPERAND_LISTS;

/// The classes and the `def`s of a description, by name.
pub type Index<'a> = FxHashMap<&'a str, &'a Record>;

/// All values are in TableGen's notation.
#[derive(Default)]
pub struct Row {
    /// What every instruction sets, unless it has a value of its own.
    pub defaults: Vec<(String, String)>,
    pub lets: Vec<(String, String)>,
    /// The declarations of the encoding and of the operands in it.
    pub fields: Vec<String>,
    /// The fields of the encoding, from the highest down.
    pub encoding: Vec<(String, String)>,
    /// LLVM's classes that it derives from, but for `Instruction`.
    pub parents: Vec<(String, Vec<String>)>,
}

/// The width of a value that is fixed bits.
pub fn fixed_width(value: &str) -> Option<usize> {
    value.strip_prefix("0b").map(str::len)
}

/// The last word of a declaration.
pub fn declared(text: &str) -> &str {
    text.split(" = ").next().and_then(|head| head.rsplit(' ').next()).unwrap_or_default()
}

impl Row {
    pub fn new(index: &Index, def: &Record) -> Self {
        let mut row = Self::default();
        row.gather(index, def, &[]);
        row
    }

    /// The back end's classes only pass their parameters on, or put a string after one.
    fn gather(&mut self, index: &Index, record: &Record, arguments: &[String]) {
        let bound =
            |name: &str| record.parameters.iter().zip(arguments).find(|(it, _)| declared(it) == name).map(|it| it.1);
        let value = |text: &String| {
            let joined = text.split_once(" # ").and_then(|(left, right)| {
                Some(format!("{}{}", bound(left)?.strip_suffix('"')?, right.strip_prefix('"')?))
            });
            joined.unwrap_or_else(|| bound(text).unwrap_or(text).clone())
        };
        let mut is_root = false;
        for (name, arguments) in &record.parents {
            let arguments: Vec<_> = arguments.iter().map(value).collect();
            match index.get(&**name) {
                Some(parent) => self.gather(index, parent, &arguments),
                None if name == "Instruction" => is_root = true,
                None => self.parents.push((name.clone(), arguments)),
            }
        }
        self.fields.extend(record.fields.iter().cloned());
        for (field, text) in &record.lets {
            let list = match field.starts_with("Inst{") {
                true => &mut self.encoding,
                false if is_root && bound(text).is_none() => &mut self.defaults,
                false => &mut self.lets,
            };
            list.retain(|(known, _)| known != field);
            list.push((field.clone(), value(text)));
        }
    }

    pub fn get(&self, field: &str) -> Option<&str> {
        self.lets.iter().chain(&self.defaults).find(|(known, _)| known == field).map(|(_, value)| &**value)
    }

    /// The mnemonic and what follows its tab, without quotes.
    pub fn assembly(&self) -> (&str, &str) {
        let text = self.get("AsmString").and_then(|text| text.get(1..text.len() - 1)).unwrap_or_default();
        text.split_once("\\t").unwrap_or((text, ""))
    }

    /// The type, the name and the role of each operand in one of the lists.
    pub fn operands(&self, index: &Index, list: &str) -> Vec<(&str, &str, Role)> {
        let inside = self.get(list).and_then(|dag| dag.trim_end_matches(')').split_once(' ')).unwrap_or_default().1;
        let role = |ty: &str| match index.get(ty).and_then(|record| record.parents.first()) {
            Some((class, arguments)) if class == "RegisterClass" && arguments[1].starts_with("[f") => Role::Float,
            Some((class, _)) if class == "RegisterClass" => Role::Register,
            Some((_, arguments)) if arguments == &["OtherVT"] => Role::Target,
            _ => Role::Immediate,
        };
        inside.split(", ").filter_map(|it| it.split_once(':')).map(|(ty, name)| (ty, name, role(ty))).collect()
    }

    pub fn features(&self, index: &Index) -> Features {
        let roles = |list| Vec::from_iter(self.operands(index, list).into_iter().map(|(.., role)| role));
        let [outputs, inputs] = OPERAND_LISTS.map(roles);
        let bytes = self.get("Size").and_then(|size| size.parse().ok()).unwrap_or(0);
        Features::new(bytes, &outputs, &inputs, |field| self.get(field).is_some_and(|value| value != "0"))
    }
}
