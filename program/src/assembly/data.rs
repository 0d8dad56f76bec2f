//! Reading data sections.

use tram_adf::SpaceId;

use super::read::{Reader, Section, Value};
use super::scanner::{Result, Scanner, is_name_char};
use crate::DataBlock;

/// The most initialised MAUs in one file. A short field can ask for any number of them.
const MOST_INITIALISED: u64 = 1 << 26;

/// A value, with its size in MAUs if that is given.
pub(super) struct Field<'a> {
    size: Option<u64>,
    value: Value<'a>,
}

impl<'a> Reader<'a> {
    pub fn data_header(&mut self) -> Result<()> {
        let machine = self.machine;
        let start = self.scanner.skip();
        let name = self.scanner.take_while(|c| is_name_char(c) || c == ':');
        let Some(space) = machine.data_spaces().find(|&space| machine.spaces[space].name == name) else {
            // Read the section's areas all the same, so that they are not reported as bad instructions.
            self.section = machine.data_spaces().next().map_or(self.section, Section::Data);
            return Err((self.scanner.error("asm-name", start, format!("the machine has no data space `{name}`")))
                .with_suggestion(name, machine.data_spaces().map(|space| &machine.spaces[space].name)));
        };
        self.section = Section::Data(space);
        if self.scanner.sees_number() {
            let address = self.scanner.unsigned()?;
            let next = self.next_data.entry(space).or_default();
            if address < *next {
                let message = format!("this section starts before the end of earlier data, at {next}");
                return Err(self
                    .scanner
                    .error("asm-data", start, message)
                    .with_remedy("list sections by rising address"));
            }
            *next = address;
        }
        Ok(())
    }

    /// `label: DA size fields`
    pub fn data_area(&mut self, space: SpaceId) -> Result<()> {
        let address = self.next_data.get(&space).copied().unwrap_or(0);
        let first_label = self.program.symbols.len();
        self.define_labels(Some(space), address)?;
        let start = self.scanner.skip();
        if !self.scanner.keyword("DA") {
            return Err(self.scanner.expected("`DA`"));
        }
        let size: u64 = self.scanner.unsigned()?;
        let bounds = &self.machine.spaces[space];
        let end = address.saturating_add(size);
        self.next_data.insert(space, end);
        if size > 0 && (address < bounds.min_address || end - 1 > bounds.max_address) {
            let message = format!(
                "addresses {address} to {} lie outside `{}`, which has {} to {}",
                end - 1,
                bounds.name,
                bounds.min_address,
                bounds.max_address
            );
            return Err(self
                .scanner
                .error("asm-data", start, message)
                .with_remedy("move the data, or enlarge the address space"));
        }
        self.program.symbols.raw[first_label..].iter_mut().for_each(|symbol| symbol.size = size);
        let first_field = self.scanner.skip();
        while !self.scanner.sees(";") {
            self.field()?;
        }
        self.program.data.push(DataBlock { space, address, size, contents: Vec::new() });
        self.fields.push(first_field..self.scanner.position);
        Ok(())
    }

    pub fn field(&mut self) -> Result<Field<'a>> {
        let value = self.value()?;
        if value.label.is_some() || value.number.signed || !self.scanner.eat(":") {
            return Ok(Field { size: None, value });
        }
        Ok(Field { size: Some(value.number.value as u64), value: self.value()? })
    }

    /// Lays out the fields, once every label has its value.
    pub fn fill_data(&mut self) -> Result<()> {
        let mut total = 0u64;
        for (index, fields) in std::mem::take(&mut self.fields).into_iter().enumerate() {
            let DataBlock { space, size: room, .. } = self.program.data[index];
            let mau_bits = u64::from(self.machine.spaces[space].width.max(1));
            let mut contents = Vec::new();
            self.scanner = Scanner::new(self.text, fields);
            while !self.scanner.at_end() {
                let Field { size, value } = self.field()?;
                let error = |message: String| self.scanner.error_at("asm-data", value.range.clone(), message);
                let (number, _) = self.evaluate(&value)?;
                let magnitude = if number < 0 { !number } else { number };
                let bits = u64::from(i128::BITS - magnitude.leading_zeros()) + u64::from(value.number.signed);
                let needed = bits.div_ceil(mau_bits).max(1);
                let size = size.unwrap_or(needed);
                total = total.saturating_add(size);
                if size < needed {
                    return Err(error(format!("{number} needs {needed} addressable units, not {size}")));
                } else if size > room - contents.len() as u64 {
                    return Err(error(format!("the fields need more than the area's {room} addressable units"))
                        .with_remedy("raise the number after `DA`"));
                } else if total > MOST_INITIALISED {
                    return Err(error(format!("more than {MOST_INITIALISED} addressable units are initialised"))
                        .with_remedy("leave out fields of zeros at the end of an area"));
                }
                contents.extend((0..size).map(|position| {
                    let significance = if self.machine.little_endian { position } else { size - 1 - position };
                    (number >> significance.saturating_mul(mau_bits).min(127) & ((1 << mau_bits.min(32)) - 1)) as u32
                }));
            }
            self.program.data[index].contents = contents;
        }
        Ok(())
    }
}
