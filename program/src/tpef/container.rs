//! The outer structure of a TPEF file: its header, sections and string tables. Nothing in it is trusted.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::MAGIC;

/// An error is its cause alone; the caller names the file.
pub(super) type Result<T> = std::result::Result<T, String>;

/// Many entries can point into one string, so a small file could ask for any amount of memory.
const MOST_NAME_BYTES: usize = 64 << 20;

/// Reads big-endian integers in turn.
pub(super) struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(rest: &'a [u8]) -> Self {
        Self { rest }
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| "the file is cut short".into())
    }

    pub fn integer(&mut self, bytes: usize) -> Result<u64> {
        Ok(self.bytes(bytes)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.integer(1)? as u8)
    }

    pub fn u16(&mut self) -> Result<u16> {
        Ok(self.integer(2)? as u16)
    }

    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.integer(4)? as u32)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Strings,
    Symbols,
    Spaces,
    Resources,
    Code,
    Data,
    /// Uninitialised data.
    Reserved,
    Other,
}

pub(super) struct Section<'a> {
    pub kind: Kind,
    pub id: u16,
    pub link: u16,
    pub space: u8,
    /// The first address, in MAUs.
    pub start: u32,
    /// In bytes, also for a section without a body.
    pub size: u32,
    pub body: &'a [u8],
}

pub(super) struct Container<'a> {
    pub version: u8,
    pub sections: Vec<Section<'a>>,
    strings: FxHashMap<u16, &'a [u8]>,
    /// The length of all the strings given out.
    name_bytes: Cell<usize>,
}

impl<'a> Container<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let at = |offset: u32| Cursor::new(file.get(offset as usize..).unwrap_or_default());
        let mut header = at(0);
        if header.bytes(MAGIC.len())? != MAGIC {
            return Err("this is not a TPEF file".into());
        }
        let (version, _, kind) = (header.u8()?, header.u16()?, header.u8()?);
        if !matches!(version, 1 | 2) {
            return Err(format!("this is TPEF version {version}, and tram reads versions 1 and 2"));
        } else if matches!(kind, 4..=6) {
            return Err("the program is sequential: it has not been scheduled for a machine".into());
        }
        let mut headers = at(header.u32()?);
        let (_, header_size, count) = (header.u16()?, header.u16()?, header.u16()?);

        let mut sections = Vec::new();
        let mut total = 0;
        for _ in 0..count {
            let mut header = Cursor::new(headers.bytes(header_size.into())?);
            let (_, kind, flags) = (header.u32()?, header.u8()?, header.u8()?);
            let (start, offset, size) = (header.u32()?, header.u32()?, header.u32()?);
            let (id, space, _, link) = (header.u16()?, header.u8()?, header.u8()?, header.u16()?);
            let kind = match kind {
                0x01 => Kind::Strings,
                0x02 => Kind::Symbols,
                0x07 => Kind::Spaces,
                0x0a => Kind::Resources,
                0x81 => Kind::Code,
                0x82 | 0x84 => Kind::Data,
                0x83 => Kind::Reserved,
                _ => Kind::Other,
            };
            let has_body = flags & 0x80 == 0 && !matches!(kind, Kind::Reserved | Kind::Other);
            let body = if has_body { at(offset).bytes(size as usize)? } else { &[] };
            total += body.len();
            if total > file.len() {
                return Err("its sections overlap".into());
            }
            sections.push(Section { kind, id, link, space, start, size, body });
        }
        let tables = sections.iter().filter(|section| section.kind == Kind::Strings);
        let strings = tables.map(|section| (section.id, section.body)).collect();
        Ok(Self { version, sections, strings, name_bytes: Cell::new(0) })
    }

    /// The section of a kind that a file has once.
    pub fn only(&self, kind: Kind) -> Result<&Section<'a>> {
        let what = match kind {
            Kind::Code => "code",
            Kind::Spaces => "address spaces",
            _ => "machine resources",
        };
        match self.sections.iter().filter(|section| section.kind == kind).collect::<Vec<_>>()[..] {
            [section] => Ok(section),
            ref sections => Err(format!("it has {} sections of {what}, not one", sections.len())),
        }
    }

    pub fn string(&self, table: u16, offset: u32) -> Result<String> {
        if offset == 0 {
            return Ok(String::new());
        }
        let rest = self.strings.get(&table).and_then(|table| table.get(offset as usize..));
        let rest = rest.ok_or("a name lies outside its string table")?;
        let length = rest.iter().take_while(|&&byte| byte != 0).count();
        self.name_bytes.set(self.name_bytes.get() + length);
        if self.name_bytes.get() > MOST_NAME_BYTES {
            return Err(format!("its names are longer than the limit of {} MiB in all", MOST_NAME_BYTES >> 20));
        }
        Ok(String::from_utf8_lossy(&rest[..length]).into_owned())
    }
}
