//! The slowest way from one register to the next, drawn over the diagram and listed below it.

use egui::{Align2, Color32, FontId, Pos2, Rect, RichText, ScrollArea, Stroke, Ui, pos2, vec2};
use tram_adf::diagram::Zone;
use tram_adf::{BusId, Machine, Part, Place, SocketId};

use super::connections::port_sockets;
use super::sheet::Sheet;
use crate::theme::HIGHLIGHT;
use crate::view_context::{Command, ViewContext};

const WIRE: Stroke = Stroke { width: 3.0, color: HIGHLIGHT };
/// A tag would hide a shorter stretch of bus, and goes below it.
const SHORT_STRETCH: f32 = 110.0;

/// The hops of a signal, in its order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CriticalPath {
    pub hops: Vec<Hop>,
    /// Where it enters and leaves a bus.
    pub connections: Vec<(SocketId, BusId)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hop {
    pub name: String,
    /// None for hardware that the diagram does not show, such as the host's port.
    pub place: Option<Place>,
    /// The time spent at this place alone; 0 if it is not known.
    pub nanoseconds: f32,
}

impl CriticalPath {
    /// All that it passes.
    pub(super) fn parts(&self) -> impl Iterator<Item = Part> {
        let crossed = self.connections.iter().flat_map(|&(socket, bus)| [Part::Socket(socket), Part::Bus(bus)]);
        self.places().map(Place::part).chain(crossed)
    }

    fn places(&self) -> impl Iterator<Item = Place> {
        self.hops.iter().filter_map(|hop| hop.place)
    }

    /// The ends of the stretch of a bus that the signal takes. One that no socket drives comes from the decoder, at
    /// the left. Without any connection, the whole bus is meant.
    fn stretch(&self, sheet: &Sheet, bus: BusId) -> [f32; 2] {
        let sockets = self.connections.iter().filter(|&&(_, other)| other == bus);
        let mut columns: Vec<f32> = sockets.filter_map(|&(socket, _)| sheet.column(socket)).collect();
        columns.sort_by(f32::total_cmp);
        match columns[..] {
            [] => [sheet.grid().left(), sheet.grid().right()],
            [only] => [sheet.grid().left(), only],
            [first, .., last] => [first, last],
        }
    }

    /// Draws the wires, and a tag with its number and its delay at each hop.
    pub(super) fn paint(&self, ui: &Ui, machine: &Machine, sheet: &Sheet) {
        let body = sheet.window(Zone::Body);
        let (wires, rows) = (ui.painter_at(body.with_min_y(sheet.frame.top())), ui.painter_at(body));
        let ports = self.places().flat_map(|place| port_sockets(machine, place)).map(|&socket| (socket, None));
        for (socket, row) in ports.chain(self.connections.iter().map(|&(socket, bus)| (socket, sheet.row(bus)))) {
            let Some(x) = sheet.column(socket) else { continue };
            wires.vline(x, sheet.foot()..=row.unwrap_or(body.top()).max(body.top()), WIRE);
            row.into_iter().for_each(|y| _ = rows.circle_filled(pos2(x, y), 5.0, HIGHLIGHT));
        }
        for place in self.places() {
            if let Place::Part(Part::Bus(bus)) = place
                && let Some(y) = sheet.row(bus)
            {
                let [left, right] = self.stretch(sheet, bus);
                rows.hline(left..=right, y, WIRE);
            }
        }

        let (painter, mut taken) = (ui.painter_at(sheet.frame), Vec::<Rect>::new());
        for (spot, text) in self.tags(|place| self.spot(machine, sheet, place)) {
            let galley = painter.layout_no_wrap(text, FontId::proportional(11.0), Color32::BLACK);
            let mut tag = Align2::CENTER_CENTER.anchor_size(spot, galley.size() + vec2(10.0, 3.0));
            tag = tag.translate(vec2(
                (sheet.frame.right() - tag.right()).min(0.0),
                (sheet.frame.top() - tag.top()).max(0.0),
            ));
            // Below the edge of a block stands its name, so a tag there gives way upwards if it can.
            let rise = vec2(0.0, -tag.height() - 2.0);
            let is_free = |tag: Rect| !taken.iter().any(|other| other.intersects(tag));
            if !is_free(tag) && spot.y < sheet.foot() && sheet.frame.contains_rect(tag.translate(rise)) {
                tag = tag.translate(rise);
            }
            while let Some(other) = taken.iter().find(|other| other.intersects(tag)) {
                tag = tag.translate(vec2(0.0, other.bottom() + 2.0 - tag.top()));
            }
            painter.rect_filled(tag, 8.0, HIGHLIGHT);
            painter.galley(tag.center() - galley.size() / 2.0, galley, Color32::BLACK);
            taken.push(tag);
        }
    }

    /// The spot and the text of each tag. Hops at one spot share a tag, with the sum of their delays.
    fn tags(&self, spot: impl Fn(Place) -> Option<Pos2>) -> Vec<(Pos2, String)> {
        let mut tags: Vec<(Pos2, String, f32)> = Vec::new();
        for (hop, number) in self.hops.iter().zip(1..) {
            let Some(spot) = hop.place.and_then(&spot) else { continue };
            match tags.iter_mut().find(|tag| tag.0 == spot) {
                Some(tag) => *tag = (spot, format!("{}, {number}", tag.1), tag.2 + hop.nanoseconds),
                None => tags.push((spot, format!("{number}"), hop.nanoseconds)),
            }
        }
        let time = |nanoseconds| delay(nanoseconds).map_or(String::new(), |it| format!(" · {it}"));
        tags.into_iter().map(|(spot, numbers, nanoseconds)| (spot, numbers + &time(nanoseconds))).collect()
    }

    /// Where a place's tag belongs, if that is in sight. It keeps clear of the names.
    fn spot(&self, machine: &Machine, sheet: &Sheet, place: Place) -> Option<Pos2> {
        let body = sheet.window(Zone::Body);
        match (place, port_sockets(machine, place).first()) {
            (Place::Part(Part::Bus(bus)), _) => {
                let [left, right] = self.stretch(sheet, bus);
                let middle = pos2((left.max(body.left()) + right.min(body.right())) / 2.0, sheet.row(bus)?);
                let drop = if right - left < SHORT_STRETCH { 14.0 } else { 0.0 };
                body.contains(middle).then_some(middle + vec2(0.0, drop))
            }
            (_, Some(&socket)) => Some(sheet.seen_area(Part::Socket(socket))?.center()),
            (_, None) => Some(sheet.seen_area(place.part())?.center_top() - vec2(0.0, 3.0)),
        }
    }

    /// The hops in a row, with the numbers of their tags. Each leads to its part.
    pub(super) fn list(&self, ui: &mut Ui, cx: &mut ViewContext) {
        let total = delay(self.hops.iter().map(|hop| hop.nanoseconds).sum());
        ScrollArea::vertical()
            .id_salt("path")
            .max_height(54.0)
            .min_scrolled_height(0.0)
            .auto_shrink([false, true])
            .show(ui, |ui| {
                ui.spacing_mut().interact_size.y = 16.0;
                ui.spacing_mut().item_spacing = vec2(10.0, 2.0);
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                ui.horizontal_wrapped(|ui| {
                    ui.label(format!("Critical path{}", total.map_or(String::new(), |it| format!(", {it}"))));
                    for (hop, number) in self.hops.iter().zip(1..) {
                        let time = delay(hop.nanoseconds).map_or(String::new(), |it| format!(", {it}"));
                        let text = RichText::new(format!("{number}. {}{time}", hop.name)).small();
                        match hop.place {
                            Some(place) if ui.link(text.clone()).clicked() => cx.send(Command::Reveal(place)),
                            Some(_) => {}
                            None => drop(ui.label(text.weak())),
                        }
                    }
                });
            });
    }
}

fn delay(nanoseconds: f32) -> Option<String> {
    (nanoseconds >= 0.05).then(|| format!("{nanoseconds:.1} ns"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_that_is_passed_twice_has_one_tag() {
        let unit = |index: usize| Place::Part(Part::Unit(index.into()));
        let hop = |(index, nanoseconds)| Hop { name: String::new(), place: Some(unit(index)), nanoseconds };
        let path = CriticalPath { hops: [(0, 0.9), (1, 2.8), (0, 0.2)].map(hop).into(), connections: Vec::new() };
        let tags = path.tags(|place| Some(pos2(f32::from(place == unit(0)), 0.0)));
        assert_eq!(Vec::from_iter(tags.iter().map(|tag| &tag.1)), ["1, 3 · 1.1 ns", "2 · 2.8 ns"]);
    }
}
