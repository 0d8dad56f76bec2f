//! The slowest way from one register to the next, drawn over the diagram and listed below it.

use egui::{Align2, Color32, FontId, Pos2, Rect, RichText, ScrollArea, Stroke, Ui, pos2, vec2};
use tram_adf::diagram::Zone;
use tram_adf::{BusId, Machine, Part, Place, SocketId};

use super::sheet::Sheet;
use crate::theme::HIGHLIGHT;
use crate::view_context::{Command, ViewContext};

const WIRE: Stroke = Stroke { width: 3.0, color: HIGHLIGHT };

/// The hops of a signal, in its order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct CriticalPath {
    pub hops: Vec<Hop>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hop {
    pub site: Site,
    /// The time spent at this site alone; 0 if it is not known.
    pub nanoseconds: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Site {
    Place(Place),
    Connection(SocketId, BusId),
    /// Hardware that the diagram does not show, such as the decoder.
    Outside(String),
}

impl Site {
    pub(super) fn parts(&self) -> Vec<Part> {
        match *self {
            Site::Place(place) => vec![place.part()],
            Site::Connection(socket, bus) => vec![Part::Socket(socket), Part::Bus(bus)],
            Site::Outside(_) => Vec::new(),
        }
    }

    fn name(&self, machine: &Machine) -> String {
        match self {
            Site::Place(place) => machine.describe(*place),
            &Site::Connection(socket, bus) => {
                format!("{} on {}", machine.sockets[socket].name, machine.buses[bus].name)
            }
            Site::Outside(name) => name.clone(),
        }
    }

    /// The sockets whose stems the signal runs along.
    fn sockets(&self, machine: &Machine) -> Vec<SocketId> {
        match *self {
            Site::Place(Place::Part(Part::Socket(socket))) | Site::Connection(socket, _) => vec![socket],
            Site::Place(place) => super::connections::port_sockets(machine, place).to_vec(),
            Site::Outside(_) => Vec::new(),
        }
    }
}

impl CriticalPath {
    pub(super) fn connections(&self) -> impl Iterator<Item = (SocketId, BusId)> {
        self.hops.iter().filter_map(|hop| match hop.site {
            Site::Connection(socket, bus) => Some((socket, bus)),
            _ => None,
        })
    }

    /// The ends of the stretch of a bus that the signal takes. One that no socket drives comes from the decoder, at
    /// the left. Without any connection, the whole bus is meant.
    fn stretch(&self, sheet: &Sheet, bus: BusId) -> [f32; 2] {
        let sockets = self.connections().filter(|&(_, other)| other == bus);
        let mut columns: Vec<f32> = sockets.filter_map(|(socket, _)| sheet.column(socket)).collect();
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
        for Hop { site, .. } in &self.hops {
            let bus =
                site.parts().into_iter().find_map(|part| if let Part::Bus(bus) = part { Some(bus) } else { None });
            let row = bus.and_then(|bus| sheet.row(bus));
            for x in site.sockets(machine).into_iter().filter_map(|socket| sheet.column(socket)) {
                wires.vline(x, sheet.foot()..=row.unwrap_or(body.top()).max(body.top()), WIRE);
                row.into_iter().for_each(|y| _ = rows.circle_filled(pos2(x, y), 5.0, HIGHLIGHT));
            }
            if let Some(([left, right], y)) = bus.map(|bus| self.stretch(sheet, bus)).zip(row) {
                rows.hline(left..=right, y, WIRE);
            }
        }

        let (painter, mut taken) = (ui.painter_at(sheet.frame), Vec::<Rect>::new());
        for (hop, number) in self.hops.iter().zip(1..) {
            let Some(spot) = self.spot(machine, sheet, &hop.site) else { continue };
            let text = format!("{number}{}", delay(hop.nanoseconds).map_or(String::new(), |it| format!(" · {it}")));
            let galley = painter.layout_no_wrap(text, FontId::proportional(11.0), Color32::BLACK);
            let mut tag = Align2::CENTER_CENTER.anchor_size(spot, galley.size() + vec2(10.0, 3.0));
            tag = tag.translate(vec2((sheet.frame.right() - tag.right()).min(0.0), 0.0));
            while let Some(other) = taken.iter().find(|other| other.intersects(tag)) {
                tag = tag.translate(vec2(0.0, other.bottom() + 2.0 - tag.top()));
            }
            painter.rect_filled(tag, 8.0, HIGHLIGHT);
            painter.galley(tag.center() - galley.size() / 2.0, galley, Color32::BLACK);
            taken.push(tag);
        }
    }

    /// Where a site's tag belongs, if that is in sight. It keeps clear of the names.
    fn spot(&self, machine: &Machine, sheet: &Sheet, site: &Site) -> Option<Pos2> {
        let body = sheet.window(Zone::Body);
        let in_body = |point: Pos2| body.contains(point).then_some(point);
        match *site {
            Site::Connection(socket, bus) => {
                Some(in_body(pos2(sheet.column(socket)?, sheet.row(bus)?))? + vec2(0.0, 15.0))
            }
            Site::Place(Place::Part(Part::Bus(bus))) => {
                let [left, right] = self.stretch(sheet, bus);
                in_body(pos2((left.max(body.left()) + right.min(body.right())) / 2.0, sheet.row(bus)?))
            }
            Site::Place(place) => match site.sockets(machine).first() {
                Some(&socket) => Some(sheet.seen_area(Part::Socket(socket))?.center()),
                None => Some(sheet.seen_area(place.part())?.center_bottom() - vec2(0.0, 6.0)),
            },
            Site::Outside(_) => None,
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
                        let text = RichText::new(format!("{number}. {}{time}", hop.site.name(cx.machine))).small();
                        let place = match hop.site {
                            Site::Place(place) => Some(place),
                            Site::Connection(socket, _) => Some(Place::Part(Part::Socket(socket))),
                            Site::Outside(_) => None,
                        };
                        match place {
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
