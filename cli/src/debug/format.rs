//! gdb's `/FMT` suffix, and values shown in it.

use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use tram_osal::Primitive;
use tram_sim::{Area, Number, Simulator};

use super::views::MOST_SHOWN;

/// A count, a style and a size, each of which may be left out, as in `4xw`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Format {
    pub count: Option<u64>,
    pub style: Option<Style>,
    /// In minimum addressable units, or for the lanes of a value in bytes.
    pub size: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Hexadecimal,
    Signed,
    Unsigned,
    Octal,
    Binary,
    Character,
    Float,
    String,
    Instruction,
}

impl FromStr for Format {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let letters = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = Some(&text[..text.len() - letters.len()]).filter(|digits| !digits.is_empty());
        let mut format = Self { count: digits.map(str::parse).transpose()?, ..Self::default() };
        for letter in letters.chars() {
            let is_second = match letter {
                'b' | 'h' | 'w' | 'g' => format.size.replace(1 << "bhwg".find(letter).unwrap_or(0)).is_some(),
                _ => format.style.replace(Style::of(letter)?).is_some(),
            };
            ensure!(!is_second, "`/{text}` has two formats or two sizes");
        }
        Ok(format)
    }
}

impl Style {
    fn of(letter: char) -> anyhow::Result<Self> {
        Ok(match letter {
            'x' | 'z' => Self::Hexadecimal,
            'd' => Self::Signed,
            'u' => Self::Unsigned,
            'o' => Self::Octal,
            't' => Self::Binary,
            'c' => Self::Character,
            'f' => Self::Float,
            's' => Self::String,
            'i' => Self::Instruction,
            _ => bail!("`{letter}` is no format: those are x, d, u, o, t, c, f, s and i, and the sizes b, h, w and g"),
        })
    }

    /// Lanes, or the entries of an array, as C initialises them.
    pub fn show_all(self, numbers: impl Iterator<Item = Number>) -> anyhow::Result<String> {
        let shown = numbers.map(|number| self.show(number)).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(format!("{{{}}}", shown.join(", ")))
    }

    pub fn show(self, number: Number) -> anyhow::Result<String> {
        let (value, width) = (number.low(), number.width());
        Ok(match (self, width) {
            (Self::Hexadecimal, _) => format!("0x{}", number.digits()),
            (Self::Signed, _) => number.signed().to_string(),
            (Self::Unsigned, _) => value.to_string(),
            (Self::Octal, _) if value == 0 => "0".into(),
            (Self::Octal, _) => format!("0{value:o}"),
            (Self::Binary, _) => format!("{value:b}"),
            (Self::Character, _) => format!("{} '{}'", value as i8, (value as u8).escape_ascii()),
            (Self::Float, 16) if let Some(single) = Primitive::FloatConvert.compute(32, 16, [value, 0, 0]) => {
                format!("{:?}", f32::from_bits(single as u32))
            }
            (Self::Float, 32) => format!("{:?}", f32::from_bits(value as u32)),
            (Self::Float, 64) => format!("{:?}", f64::from_bits(value)),
            (Self::Float, _) => bail!("a float has 16, 32 or 64 bits, and this has {width}"),
            (Self::String | Self::Instruction, _) => bail!("`/s` and `/i` go with `x`"),
        })
    }
}

/// The lines of `x/FMT`, and the address after the last value.
pub fn examine(
    simulator: &Simulator,
    start: Area,
    count: u64,
    style: Style,
    size: u64,
) -> anyhow::Result<(String, u64)> {
    ensure!(count <= MOST_SHOWN, "at most {MOST_SHOWN} values are shown at once; `dump` writes any number to a file");
    let per_line = match style {
        Style::String => 1,
        _ => (16 / size).min(8),
    };
    let (mut text, mut address) = (String::new(), start.address);
    for index in 0..count {
        if index % per_line == 0 {
            text += &format!("{}{address:#010x}:", if index == 0 { "" } else { "\n" });
        }
        let area = Area { address, size, ..start };
        let (shown, length) = if style == Style::String {
            string(simulator, area)?
        } else {
            let number = simulator.read_number(area)?.context("a value has at most 64 bits")?;
            (style.show(number)?, size)
        };
        text += &format!(" {shown}");
        address += length;
    }
    Ok((text + "\n", address))
}

/// The text at the start of the area, and how many units it takes with its zero.
fn string(simulator: &Simulator, start: Area) -> anyhow::Result<(String, u64)> {
    let (bytes, is_ended) = simulator.read_string(Area { size: MOST_SHOWN, ..start })?;
    let (length, text) = (bytes.len() as u64, bytes.escape_ascii());
    Ok(if is_ended { (format!("\"{text}\""), length + 1) } else { (format!("\"{text}\"..."), length) })
}
