//! The records that `llvm-tblgen --dump-json` writes.
//!
//! A large target has hundreds of megabytes of them, so names are shared, and a field that is 0, empty or unset is not
//! kept.

use std::fmt;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// What lies deeper in the JSON is [`Value::Other`]. A level of a DAG is three of these.
const DEEPEST: u32 = 100;

pub type Name = Rc<str>;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Unset,
    Number(i64),
    Text(Name),
    /// Also bits, the lowest first.
    List(Vec<Value>),
    Def(Name),
    Dag(Box<Dag>),
    /// A bit of a field that has no value, which is how an encoding names an operand.
    Bit(Name, u32),
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dag {
    /// Empty if it is not a record.
    pub operator: Name,
    /// Each with its name, which may be empty.
    pub arguments: Vec<(Value, Name)>,
}

impl Value {
    pub fn def(&self) -> Option<&str> {
        if let Self::Def(name) = self { Some(name) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn dag(&self) -> Option<&Dag> {
        if let Self::Dag(dag) = self { Some(dag) } else { None }
    }

    /// Also of bits that are all known.
    pub fn number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::List(bits) => bits.iter().rev().try_fold(0, |high, bit| Some(high << 1 | bit.number()?)),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Record {
    pub name: Name,
    fields: Vec<(Name, Value)>,
}

impl Record {
    pub fn get(&self, field: &str) -> &Value {
        self.fields.iter().find(|(name, _)| **name == *field).map_or(&Value::Unset, |(_, value)| value)
    }

    /// Whether the field is anything but 0, empty or unset.
    pub fn has(&self, field: &str) -> bool {
        *self.get(field) != Value::Unset
    }

    pub fn number(&self, field: &str) -> i64 {
        self.get(field).number().unwrap_or(0)
    }

    pub fn text(&self, field: &str) -> &str {
        self.get(field).text().unwrap_or_default()
    }

    pub fn list(&self, field: &str) -> &[Value] {
        if let Value::List(items) = self.get(field) { items } else { &[] }
    }

    pub fn arguments(&self, field: &str) -> &[(Value, Name)] {
        self.get(field).dag().map_or(&[], |dag| &dag.arguments)
    }

    pub fn is(&self, class: &str) -> bool {
        self.list("!superclasses").iter().any(|each| each.text() == Some(class))
    }

    /// The file and the line of its `def`, and then of each `defm` that leads to it.
    pub fn places(&self) -> impl Iterator<Item = (&str, usize)> {
        let places = self.list("!locs").iter().filter_map(|place| place.text()?.rsplit_once(':'));
        places.filter_map(|(file, line)| Some((file, line.parse().ok()?)))
    }
}

#[derive(Debug, Default)]
pub struct Records {
    by_name: FxHashMap<Name, Record>,
    /// The names of each class's records.
    instances: Option<Record>,
}

impl Records {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let mut reader = serde_json::Deserializer::from_slice(json);
        let records = reader.deserialize_map(Top(&mut Names::default()))?;
        reader.end().map(|()| records)
    }

    pub fn get(&self, name: &str) -> Option<&Record> {
        self.by_name.get(name)
    }

    pub fn of(&self, value: &Value) -> Option<&Record> {
        self.get(value.def()?)
    }

    /// The records in a list.
    pub fn each<'a>(&'a self, record: &'a Record, field: &str) -> impl Iterator<Item = &'a Record> + use<'a> {
        record.list(field).iter().filter_map(|value| self.of(value))
    }

    /// The records of a class, by name.
    pub fn all<'a>(&'a self, class: &str) -> impl Iterator<Item = &'a Record> + use<'a> {
        let names = self.instances.as_ref().map_or(&[][..], |instances| instances.list(class));
        names.iter().filter_map(|name| self.get(name.text()?))
    }

    /// The instructions that have an encoding and assembly of their own, in the order in which they are written.
    pub fn instructions(&self) -> Vec<&Record> {
        let is_real =
            |it: &&Record| it.has("Inst") && it.has("AsmString") && !it.has("isPseudo") && !it.has("isCodeGenOnly");
        let mut all: Vec<_> = self.all("Instruction").filter(is_real).collect();
        all.sort_by_cached_key(|record| record.places().last().map(|(file, line)| (file.len(), file, line)));
        all
    }
}

#[derive(Default)]
struct Names(FxHashSet<Name>);

impl Names {
    fn shared(&mut self, text: &str) -> Name {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.0.insert(name.clone());
            name
        })
    }
}

struct Top<'a>(&'a mut Names);

impl<'de> Visitor<'de> for Top<'_> {
    type Value = Records;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("TableGen's records")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Records, A::Error> {
        let mut records = Records::default();
        while let Some(Value::Text(name)) = map.next_key_seed(Any(self.0, 0))? {
            match &*name {
                "!instanceof" => records.instances = Some(map.next_value_seed(Fields(self.0, name.clone()))?),
                _ if name.starts_with('!') => _ = map.next_value::<IgnoredAny>()?,
                _ => _ = records.by_name.insert(name.clone(), map.next_value_seed(Fields(self.0, name.clone()))?),
            }
        }
        if records.instances.is_some() { Ok(records) } else { Err(A::Error::missing_field("!instanceof")) }
    }
}

/// Reads the record of this name.
struct Fields<'a>(&'a mut Names, Name);

impl<'de> DeserializeSeed<'de> for Fields<'_> {
    type Value = Record;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Record, D::Error> {
        reader.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for Fields<'_> {
    type Value = Record;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a record of TableGen")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Record, A::Error> {
        let mut fields = Vec::new();
        while let Some(Value::Text(name)) = map.next_key_seed(Any(self.0, 0))? {
            // These bits are for the target's C++ alone, and are most of a large dump.
            match map.next_value_seed(Any(self.0, if &*name == "TSFlags" { DEEPEST } else { 0 }))? {
                Value::Unset | Value::Number(0) => {}
                Value::Text(text) if text.is_empty() => {}
                Value::List(items) if items.is_empty() => {}
                value => fields.push((name, value)),
            }
        }
        fields.shrink_to_fit();
        Ok(Record { name: self.1, fields })
    }
}

/// Reads a value at this depth.
struct Any<'a>(&'a mut Names, u32);

impl<'de> DeserializeSeed<'de> for Any<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        match self.1 < DEEPEST {
            true => reader.deserialize_any(self),
            false => reader.deserialize_ignored_any(IgnoredAny).map(|_| Value::Other),
        }
    }
}

impl<'de> Visitor<'de> for Any<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value of TableGen")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Unset)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Number(value.into()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Number(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Number(value as i64))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(self.0.shared(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(Any(self.0, self.1 + 1))? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut parts = [const { Value::Unset }; 5];
        while let Some(key) = map.next_key::<&str>()? {
            match ["def", "var", "index", "operator", "args"].iter().position(|&known| known == key) {
                Some(index) => parts[index] = map.next_value_seed(Any(self.0, self.1 + 1))?,
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(match parts {
            [Value::Text(name), ..] => Value::Def(name),
            [_, Value::Text(name), index, ..] => Value::Bit(name, index.number().unwrap_or(0).clamp(0, 1 << 16) as u32),
            [.., operator, Value::List(pairs)] => {
                let operator = self.0.shared(operator.def().unwrap_or_default());
                let argument = |pair| {
                    let mut pair = if let Value::List(pair) = pair { pair } else { Vec::new() }.into_iter();
                    let (value, name) = (pair.next().unwrap_or(Value::Other), pair.next().unwrap_or(Value::Unset));
                    (value, self.0.shared(name.text().unwrap_or_default()))
                };
                Value::Dag(Box::new(Dag { operator, arguments: pairs.into_iter().map(argument).collect() }))
            }
            _ => Value::Other,
        })
    }
}
