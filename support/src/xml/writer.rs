//! Writing indented XML. The writer owns escaping and end tags, so its output is always well formed.

use std::fmt::Display;

use super::Element;

/// Builds a UTF-8 document, indented by two spaces.
///
/// ```
/// let mut xml = tram_support::xml::Writer::new();
/// xml.element("bus", &[("name", "B1")], |xml| xml.leaf("width", 32));
/// assert!(xml.finish().ends_with("<bus name=\"B1\">\n  <width>32</width>\n</bus>\n"));
/// ```
pub struct Writer {
    out: String,
    depth: usize,
}

impl Default for Writer {
    fn default() -> Self {
        Self::new()
    }
}

impl Writer {
    /// A document that so far has only its XML declaration.
    pub fn new() -> Self {
        Self { out: String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"), depth: 0 }
    }

    /// Writes an element around what `children` writes.
    pub fn element(&mut self, name: &str, attributes: &[(&str, &str)], children: impl FnOnce(&mut Self)) {
        self.start_tag(name, attributes);
        let tag_end = self.out.len();
        self.out.push_str(">\n");
        self.depth += 1;
        children(self);
        self.depth -= 1;
        if self.out.len() == tag_end + ">\n".len() {
            self.out.insert(tag_end, '/');
        } else {
            self.indent();
            self.end_tag(name);
        }
    }

    /// Writes `<name>text</name>`, or `<name/>` for empty text.
    pub fn leaf(&mut self, name: &str, text: impl Display) {
        self.leaf_with(name, &[], text);
    }

    /// Writes a [leaf](Self::leaf) with attributes.
    pub fn leaf_with(&mut self, name: &str, attributes: &[(&str, &str)], text: impl Display) {
        let text = text.to_string();
        self.start_tag(name, attributes);
        if text.is_empty() {
            self.out.push_str("/>\n");
        } else {
            self.out.push('>');
            self.escaped(&text, false);
            self.end_tag(name);
        }
    }

    /// Writes an element that was read, with everything in it.
    pub fn copy(&mut self, element: &Element) {
        element.comments().iter().for_each(|comment| self.comment(comment));
        let attributes: Vec<_> = element.attributes().iter().map(|each| (each.name(), each.value())).collect();
        if element.children().is_empty() && element.closing_comments().is_empty() {
            return self.leaf_with(element.name(), &attributes, element.text());
        }
        self.element(element.name(), &attributes, |xml| {
            if !element.text().is_empty() {
                xml.indent();
                xml.escaped(element.text(), false);
                xml.out.push('\n');
            }
            element.children().iter().for_each(|child| xml.copy(child));
            element.closing_comments().iter().for_each(|comment| xml.comment(comment));
        });
    }

    /// Writes a comment. Hyphens in a row, which XML forbids there, are spaced apart.
    pub fn comment(&mut self, text: &str) {
        self.indent();
        self.out.push_str("<!-- ");
        for character in text.chars() {
            if character == '-' && self.out.ends_with('-') {
                self.out.push(' ');
            }
            self.out.push(permitted(character));
        }
        self.out.push_str(" -->\n");
    }

    /// Writes an empty line.
    pub fn blank_line(&mut self) {
        self.out.push('\n');
    }

    /// The document.
    pub fn finish(self) -> String {
        self.out
    }

    fn start_tag(&mut self, name: &str, attributes: &[(&str, &str)]) {
        self.indent();
        self.out.extend(["<", name]);
        for &(name, value) in attributes {
            self.out.extend([" ", name, "=\""]);
            self.escaped(value, true);
            self.out.push('"');
        }
    }

    fn end_tag(&mut self, name: &str) {
        self.out.extend(["</", name, ">\n"]);
    }

    fn indent(&mut self) {
        self.out.extend(std::iter::repeat_n("  ", self.depth));
    }

    fn escaped(&mut self, text: &str, in_attribute: bool) {
        for character in text.chars() {
            match character {
                '&' => self.out.push_str("&amp;"),
                '<' => self.out.push_str("&lt;"),
                '>' => self.out.push_str("&gt;"),
                '\r' => self.out.push_str("&#13;"),
                '"' if in_attribute => self.out.push_str("&quot;"),
                '\n' if in_attribute => self.out.push_str("&#10;"),
                '\t' if in_attribute => self.out.push_str("&#9;"),
                _ => self.out.push(permitted(character)),
            }
        }
    }
}

/// XML 1.0 has no way to write most control characters.
fn permitted(character: char) -> char {
    match character {
        '\t' | '\n' | '\r' => character,
        '\0'..' ' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ => character,
    }
}
