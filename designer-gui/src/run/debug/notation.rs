//! How the debugger writes values: in hexadecimal or decimal, and the wide ones whole or by lanes.

use egui::Ui;
use tram_sim::Number;

use crate::widgets;

#[derive(Default)]
pub(super) struct Notation {
    is_decimal: bool,
    /// The bits of a lane. With none, a wide value is one number.
    lane: Option<u32>,
}

impl Notation {
    pub fn ui(&mut self, ui: &mut Ui, has_vectors: bool) {
        ui.checkbox(&mut self.is_decimal, "Decimal");
        if has_vectors {
            ui.spacing_mut().combo_width = 110.0;
            widgets::choice(ui, "Lanes", &mut self.lane, [None, Some(8), Some(16), Some(32), Some(64)], |lane| {
                lane.map_or("Whole".into(), |bits| format!("{bits}-bit lanes"))
            });
        }
    }

    /// The text of a value, in lines of at most `room` characters. Lanes start with lane 0, and only a value of more
    /// than `word` bits has any.
    pub fn lines(&self, value: &Number, word: u32, room: usize) -> Vec<String> {
        let (pieces, gap): (Vec<String>, _) = match self.lane.filter(|_| value.width() > word) {
            Some(bits) => (value.lanes(bits).map(|lane| self.scalar(&lane)).collect(), " "),
            None if value.width() <= 64 => return vec![self.scalar(value)],
            None => (value.digits().chars().map(String::from).collect(), ""),
        };
        // A power of two on each line makes a lane easy to find.
        let fitting = (room + gap.len()) / (pieces[0].len() + gap.len());
        pieces.chunks(1 << fitting.max(1).ilog2()).map(|line| line.join(gap)).collect()
    }

    fn scalar(&self, value: &Number) -> String {
        let digits = value.digits();
        if !self.is_decimal || value.width() == 1 {
            return digits;
        }
        // As wide as any value of the register, so that the columns stand still.
        format!("{:1$}", value.signed(), digits.len().max(2).div_ceil(4) + digits.len() + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_value_is_whole_or_in_lanes() {
        let value = Number::from_limbs([0x0004_0003_0002_ffff, 0x8000_0000_0000_0005], 128);
        let lines = |is_decimal, lane, room| Notation { is_decimal, lane }.lines(&value, 32, room);
        assert_eq!(lines(true, None, 20), ["8000000000000005", "000400030002ffff"]);
        assert_eq!(lines(false, Some(16), 39), ["ffff 0002 0003 0004 0005 0000 0000 8000"]);
        assert_eq!(lines(true, Some(16), 39), ["    -1      2      3      4", "     5      0      0 -32768"]);
        assert_eq!(Notation { is_decimal: false, lane: Some(8) }.lines(&Number::new(1, 32), 32, 4), ["00000001"]);
    }
}
