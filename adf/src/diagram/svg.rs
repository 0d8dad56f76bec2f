//! The diagram as SVG.

use tram_support::xml::Writer;

use super::{Anchor, Diagram, Ink, Mark, Point, Shape};
use crate::Machine;

impl Machine {
    /// The diagram as a self-contained SVG document, on white.
    pub fn to_svg(&self) -> String {
        let diagram = Diagram::new(self, [1.0, 1.0]);
        let [width, height] = diagram.size.map(length);
        let attributes = [
            ("xmlns", "http://www.w3.org/2000/svg"),
            ("width", &width),
            ("height", &height),
            ("viewBox", &format!("0 0 {width} {height}")),
            ("font-family", "Helvetica, Arial, sans-serif"),
        ];
        let mut xml = Writer::new();
        xml.element("svg", &attributes, |xml| {
            let paper = hex(Ink::Paper.colour(false));
            xml.leaf_with("rect", &[("width", "100%"), ("height", "100%"), ("fill", &paper)], "");
            diagram.marks.iter().for_each(|mark| write_mark(xml, mark));
        });
        xml.finish()
    }
}

fn write_mark(xml: &mut Writer, mark: &Mark) {
    let ink = hex(mark.ink.colour(false));
    let mut element = |tag, attributes: &[(&str, String)], text: &str| {
        let attributes: Vec<(&str, &str)> = attributes.iter().map(|(name, value)| (*name, value.as_str())).collect();
        xml.leaf_with(tag, &attributes, text);
    };
    match &mark.shape {
        &Shape::Block([[left, top], [right, bottom]]) => {
            let place = [("x", left), ("y", top), ("width", right - left), ("height", bottom - top), ("rx", 6.0)];
            let mut attributes = place.map(|(name, value)| (name, length(value))).to_vec();
            attributes.extend([("fill", hex(mark.ink.tint(false))), ("stroke", ink)]);
            element("rect", &attributes, "");
        }
        Shape::Line(path, thickness) => {
            let stroke = ("stroke-width", length(*thickness));
            element("polyline", &[("points", points(path)), ("fill", "none".to_owned()), ("stroke", ink), stroke], "");
        }
        &Shape::Dot([x, y], radius) => {
            element("circle", &[("cx", length(x)), ("cy", length(y)), ("r", length(radius)), ("fill", ink)], "");
        }
        Shape::Arrow(corners) => element("polygon", &[("points", points(corners)), ("fill", ink)], ""),
        &Shape::Text { at: [x, y], ref text, size, anchor } => {
            let side = match anchor {
                Anchor::Start => "start",
                Anchor::Middle | Anchor::Upright => "middle",
                Anchor::End => "end",
            };
            // Not every viewer knows `dominant-baseline`, so the baseline is placed by hand.
            let mut attributes = vec![("x", length(x)), ("y", length(y + size * 0.35)), ("font-size", length(size))];
            attributes.extend([("text-anchor", side.to_owned()), ("fill", ink)]);
            attributes.extend((anchor == Anchor::Upright).then(|| ("transform", format!("rotate(-90 {x} {y})"))));
            element("text", &attributes, text);
        }
    }
}

fn length(value: f32) -> String {
    ((value * 10.0).round() / 10.0).to_string()
}

fn points(points: &[Point]) -> String {
    points.iter().map(|&[x, y]| format!("{},{}", length(x), length(y))).collect::<Vec<_>>().join(" ")
}

fn hex([red, green, blue]: [u8; 3]) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
