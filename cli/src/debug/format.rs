//! gdb's `/FMT` suffix, and values shown in it.

use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use tram_osal::Primitive;
use tram_sim::{Area, Number, Simulator};
use tram_source::Style;

use super::views::MOST_SHOWN;

/// A count, a style and a size, each of which may be left out, as in `4xw`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Format {
    pub count: Option<u64>,
    pub style: Option<Style>,
    /// In minimum addressable units, or for the lanes of a value in bytes.
    pub size: Option<u64>,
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
                _ => format.style.replace(style(letter)?).is_some(),
            };
            ensure!(!is_second, "`/{text}` has two formats or two sizes");
        }
        Ok(format)
    }
}

fn style(letter: char) -> anyhow::Result<Style> {
    Style::of(letter).with_context(|| {
        format!("`{letter}` is no format: those are x, z, d, u, o, t, c, f, a, s and i, and the sizes b, h, w and g")
    })
}

/// Lanes, or the entries of an array, as C initialises them.
pub fn show_all(style: Style, numbers: impl Iterator<Item = Number>) -> anyhow::Result<String> {
    let shown = numbers.map(|number| show(style, number)).collect::<anyhow::Result<Vec<_>>>()?;
    Ok(format!("{{{}}}", shown.join(", ")))
}

/// A number that has no type of the source.
pub fn show(style: Style, number: Number) -> anyhow::Result<String> {
    let (value, width) = (number.low(), number.width());
    Ok(match (style, width) {
        (Style::Hexadecimal | Style::Padded | Style::Address, _) => format!("0x{}", number.digits()),
        (Style::Signed, _) => number.signed().to_string(),
        (Style::Unsigned, _) => value.to_string(),
        (Style::Octal, _) if value == 0 => "0".into(),
        (Style::Octal, _) => format!("0{value:o}"),
        (Style::Binary, _) => format!("{value:b}"),
        (Style::Character, _) => format!("{} '{}'", value as i8, (value as u8).escape_ascii()),
        (Style::Float, 16) if let Some(single) = Primitive::FloatConvert.compute(32, 16, [value, 0, 0]) => {
            format!("{:?}", f32::from_bits(single as u32))
        }
        (Style::Float, 32) => format!("{:?}", f32::from_bits(value as u32)),
        (Style::Float, 64) => format!("{:?}", f64::from_bits(value)),
        (Style::Float, _) => bail!("a float has 16, 32 or 64 bits, and this has {width}"),
        (Style::String | Style::Instruction, _) => bail!("`/s` and `/i` go with `x`"),
    })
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
            (show(style, number)?, size)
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
