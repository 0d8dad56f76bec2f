//! Building the tree from quick-xml's events. Nothing here recurses, and document types are never expanded.

use std::error::Error;
use std::fmt::Display;
use std::ops::Range;

use quick_xml::XmlVersion;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};

use super::{Attribute, Element, Piece};
use crate::{Diagnostic, Source};

/// The deepest nesting of elements that [`parse`] accepts.
const MAX_DEPTH: usize = 64;

/// The largest number of elements, attributes, comments and entities together that [`parse`] accepts.
const MAX_NODES: usize = 1_000_000;

/// The root element of a document.
pub fn parse(source: &Source) -> Result<Element, Diagnostic> {
    let mut reader = quick_xml::Reader::from_str(source.text());
    // Checked here instead, to point at both tags.
    reader.config_mut().check_end_names = false;
    let mut tree = TreeBuilder { source, open: Vec::new(), root: None, comments: Vec::new(), nodes: 0 };
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| {
            let at = (reader.error_position() as usize).max(start);
            tree.malformed(at..at + 1, error.source().unwrap_or(&error))
        })?;
        let written = start..reader.buffer_position() as usize;
        match event {
            Event::Start(tag) => tree.open(&tag, written)?,
            Event::Empty(tag) => {
                tree.open(&tag, written.clone())?;
                tree.close(tag.name().0, written)?;
            }
            Event::End(tag) => tree.close(tag.name().0, written)?,
            Event::Text(text) => tree.text(&text, written)?,
            Event::CData(text) => tree.text(&text, written.start + "<![CDATA[".len()..written.end - "]]>".len())?,
            Event::GeneralRef(entity) => tree.entity(&entity, written)?,
            Event::Comment(text) => {
                tree.count_node(&written)?;
                tree.comments.push(text.trim().to_owned());
            }
            Event::Decl(_) | Event::PI(_) | Event::DocType(_) => {}
            Event::Eof => return tree.finish(),
        }
    }
}

struct TreeBuilder<'a> {
    source: &'a Source,
    /// The elements whose end tags are still to come, outermost first.
    open: Vec<Element>,
    root: Option<Element>,
    comments: Vec<String>,
    nodes: usize,
}

impl TreeBuilder<'_> {
    fn open(&mut self, tag: &BytesStart, written: Range<usize>) -> Result<(), Diagnostic> {
        self.count_node(&written)?;
        if let Some(root) = &self.root {
            let problem = self.malformed(written, "there is a second root element");
            return Err(problem.with_label(root.span(), "the first").with_remedy("keep one document in each file"));
        }
        if self.open.len() == MAX_DEPTH {
            return Err(self.too_large(written, format!("elements are nested deeper than the limit of {MAX_DEPTH}")));
        }
        if !tag.name().0.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            return Err(self.malformed(written, "`<` is not followed by the name of an element"));
        }
        // The parts of a tag borrow from the source, so their addresses tell where they stand.
        let place = |part: &str| {
            let start = part.as_ptr().addr().wrapping_sub(self.source.text().as_ptr().addr());
            self.source.span(start..start.saturating_add(part.len()))
        };
        let name = place(tag.name().0);
        let mut attributes = Vec::new();
        for attribute in tag.attributes().take(MAX_NODES) {
            let attribute = attribute.map_err(|error| self.malformed(written.clone(), without_position(&error)))?;
            let value_span = place(&attribute.value);
            let value = attribute
                .normalized_value(XmlVersion::Implicit1_0)
                .map_err(|_| self.malformed(value_span.range(), "`&` does not start a known entity"))?;
            attributes.push(Attribute { name: place(attribute.key.0), value: value.into_owned(), value_span });
        }
        attributes.shrink_to_fit();
        self.nodes += attributes.len();
        self.open.push(Element {
            name,
            attributes,
            children: Vec::new(),
            text: String::new(),
            pieces: Vec::new(),
            comments: std::mem::take(&mut self.comments),
            closing_comments: Vec::new(),
            tag_end: written.end,
        });
        Ok(())
    }

    fn close(&mut self, name: &str, written: Range<usize>) -> Result<(), Diagnostic> {
        let Some(mut element) = self.open.pop() else {
            return Err(self.malformed(written, format!("</{name}> closes nothing")));
        };
        if element.name() != name {
            let problem = self.malformed(written, format!("expected </{}>, found </{name}>", element.name()));
            return Err(problem.with_label(element.span(), "opened here").with_remedy("close each element in turn"));
        }
        element.closing_comments = std::mem::take(&mut self.comments);
        element.children.shrink_to_fit();
        element.pieces.shrink_to_fit();
        match self.open.last_mut() {
            Some(parent) => parent.children.push(element),
            None => self.root = Some(element),
        }
        Ok(())
    }

    fn text(&mut self, text: &str, written: Range<usize>) -> Result<(), Diagnostic> {
        let is_blank = text.trim().is_empty();
        match self.open.last_mut() {
            Some(element) if is_blank && element.text.is_empty() => {}
            Some(element) => {
                element.pieces.push(Piece { text_start: element.text.len(), written });
                element.text.push_str(text);
            }
            None if is_blank => {}
            None => {
                let start = written.start + text.len() - text.trim_start().len();
                let problem = self.malformed(start..start + 1, "there is text outside the root element");
                return Err(problem.with_remedy("check that this is the file you meant, and remove the text"));
            }
        }
        Ok(())
    }

    fn entity(&mut self, entity: &BytesRef, written: Range<usize>) -> Result<(), Diagnostic> {
        self.count_node(&written)?;
        match (entity.resolve_char_ref(), resolve_predefined_entity(entity)) {
            (Ok(Some(character)), _) => self.text(character.encode_utf8(&mut [0; 4]), written),
            (_, Some(text)) => self.text(text, written),
            _ => Err(self.malformed(written, "`&` does not start a known entity")),
        }
    }

    fn finish(self) -> Result<Element, Diagnostic> {
        if let Some(element) = self.open.last() {
            let problem = self.malformed(element.span().range(), format!("<{}> is never closed", element.name()));
            return Err(problem.with_remedy("check whether the file was cut short"));
        }
        let mut root = self.root.ok_or_else(|| {
            Diagnostic::error("xml-syntax", format!("{} holds no XML element", self.source.name()))
                .with_remedy("check that this is the file you meant")
        })?;
        root.closing_comments.extend(self.comments);
        Ok(root)
    }

    fn count_node(&mut self, written: &Range<usize>) -> Result<(), Diagnostic> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            let message = format!("the file has more than the limit of {MAX_NODES} elements and attributes");
            return Err(self.too_large(written.clone(), message));
        }
        Ok(())
    }

    fn malformed(&self, written: Range<usize>, cause: impl Display) -> Diagnostic {
        Diagnostic::error("xml-syntax", format!("malformed XML: {cause}"))
            .with_label(self.source.span(written), "")
            .with_remedy("mend the markup; in text and values, write `&` as `&amp;` and `<` as `&lt;`")
    }

    fn too_large(&self, written: Range<usize>, message: String) -> Diagnostic {
        Diagnostic::error("xml-limit", message)
            .with_label(self.source.span(written), "")
            .with_remedy("check that this is the file you meant")
    }
}

/// quick-xml starts its messages about attributes with an offset into the tag, which the label makes redundant.
fn without_position(error: &impl Display) -> String {
    let text = error.to_string();
    text.split_once(": ").map_or(text.as_str(), |(_, cause)| cause).to_owned()
}
