//! A drawing as SVG, or as DOT for Graphviz to lay out afresh.

use std::fmt::Write;

use tram_support::xml::Writer;

use super::{Drawing, HEADER_HEIGHT, Shape, ShapeKind};

const INK: &str = "#334155";

impl ShapeKind {
    fn colour(self) -> &'static str {
        match self {
            Self::Input => "#dcfce7",
            Self::Output => "#ffedd5",
            Self::Constant => "#f1f5f9",
            Self::State => "#fce7f3",
            Self::Table => "#fef9c3",
            Self::Leaf => "#dbeafe",
            Self::Closed => "#ede9fe",
            Self::Opened => "#faf8ff",
        }
    }

    fn is_call(self) -> bool {
        matches!(self, Self::State | Self::Table | Self::Leaf | Self::Closed | Self::Opened)
    }
}

impl Drawing {
    /// A self-contained SVG document.
    pub fn to_svg(&self, title: &str) -> String {
        let [width, height] = self.size.map(number);
        let mut xml = Writer::new();
        let attributes = [
            ("xmlns", "http://www.w3.org/2000/svg"),
            ("width", &width),
            ("height", &height),
            ("viewBox", &format!("0 0 {width} {height}")),
            ("font-family", "monospace"),
            ("font-size", "12"),
        ];
        xml.element("svg", &attributes, |xml| {
            xml.leaf("title", title);
            xml.leaf_with("rect", &[("width", "100%"), ("height", "100%"), ("fill", "white")], "");
            self.shapes.iter().for_each(|shape| write_shape(xml, shape));
            for line in &self.lines {
                let point = |[x, y]: [f32; 2]| format!("{},{}", number(x), number(y));
                let mut path = format!("M{}", point(line.points[0]));
                for [_, first, second, end] in line.curves() {
                    let _ = write!(path, " C{} {} {}", point(first), point(second), point(end));
                }
                path.push_str(" m-3,-5 l3,5 l3,-5");
                xml.leaf_with("path", &[("d", &path), ("fill", "none"), ("stroke", INK)], "");
            }
        });
        xml.finish()
    }

    /// A graph in the DOT language. Opened calls are clusters, and a line into a call is labelled with its operand.
    pub fn to_dot(&self, title: &str) -> String {
        let mut dot = format!("digraph {} {{\n  node [shape=box, fontname=monospace];\n", quoted(title));
        let mut depth = 1;
        for (index, shape) in self.shapes.iter().enumerate() {
            close_clusters(&mut dot, &mut depth, shape.path.len());
            let (indent, label) = ("  ".repeat(depth), quoted(&shape.label));
            let _ = if shape.kind == ShapeKind::Opened {
                depth += 1;
                writeln!(dot, "{indent}subgraph cluster_{index} {{\n{indent}  label={label};")
            } else {
                let style = if shape.kind.is_call() { "filled" } else { "filled,rounded" };
                writeln!(
                    dot,
                    "{indent}n{index} [label={label}, style=\"{style}\", fillcolor=\"{}\"];",
                    shape.kind.colour()
                )
            };
        }
        close_clusters(&mut dot, &mut depth, 1);
        for line in &self.lines {
            let mut labels = Vec::new();
            if self.shapes[line.to.0].kind.is_call() {
                labels.push(format!("headlabel={}", line.to.1 + 1));
            }
            if line.from.1 > 0 {
                labels.push(format!("taillabel=\"result {}\"", line.from.1 + 1));
            }
            let _ = writeln!(dot, "  n{} -> n{} [{}];", line.from.0, line.to.0, labels.join(", "));
        }
        dot + "}\n"
    }
}

fn write_shape(xml: &mut Writer, shape: &Shape) {
    let ([x, y], [width, height]) = (shape.position, shape.size);
    let is_frame = shape.kind == ShapeKind::Opened;
    let radius = if shape.kind.is_call() { 4.0 } else { height / 2.0 };
    let attributes = [
        ("x", &number(x)[..]),
        ("y", &number(y)),
        ("width", &number(width)),
        ("height", &number(height)),
        ("rx", &number(radius)),
        ("fill", shape.kind.colour()),
        ("stroke", if is_frame { "#a78bfa" } else { INK }),
    ];
    xml.leaf_with("rect", &attributes, "");
    let (anchor, x, middle) = if is_frame {
        ("start", x + 8.0, y + HEADER_HEIGHT / 2.0)
    } else {
        ("middle", x + width / 2.0, y + height / 2.0)
    };
    xml.leaf_with("text", &[("x", &number(x)), ("y", &number(middle + 4.0)), ("text-anchor", anchor)], &shape.label);
}

fn close_clusters(dot: &mut String, depth: &mut usize, wanted: usize) {
    while *depth > wanted {
        *depth -= 1;
        let _ = writeln!(dot, "{}}}", "  ".repeat(*depth));
    }
}

fn number(value: f32) -> String {
    ((value * 10.0).round() / 10.0).to_string()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('&', "&amp;"))
}
