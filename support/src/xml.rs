//! XML as tram's formats use it: elements that hold either text or other elements.
//!
//! [`parse`] gives a tree whose parts know where they came from, with entities, CDATA and comments resolved and
//! values trimmed. [`Writer`] writes indented UTF-8 in which any text stays text.

mod reader;
mod writer;

pub use reader::parse;
pub use writer::Writer;

use std::ops::Range;

use crate::Span;

/// An element and everything in it.
#[derive(Clone, Debug)]
pub struct Element {
    name: Span,
    attributes: Vec<Attribute>,
    children: Vec<Element>,
    text: String,
    /// The stretches of the file that make up `text`, in order.
    pieces: Vec<Piece>,
    comments: Vec<String>,
    closing_comments: Vec<String>,
    tag_end: usize,
}

/// Plain text, the inside of a CDATA section, or one entity.
#[derive(Clone, Debug)]
struct Piece {
    text_start: usize,
    written: Range<usize>,
}

/// An attribute of an element.
#[derive(Clone, Debug)]
pub struct Attribute {
    name: Span,
    value: String,
    value_span: Span,
}

impl Element {
    /// The tag's name.
    pub fn name(&self) -> &str {
        self.name.text()
    }

    /// The start tag.
    pub fn span(&self) -> Span {
        self.name.source().span(self.name.range().start - 1..self.tag_end)
    }

    /// The attributes, in the order written. No two have the same name.
    pub fn attributes(&self) -> &[Attribute] {
        &self.attributes
    }

    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name() == name)
    }

    /// The elements directly inside, in the order written.
    pub fn children(&self) -> &[Element] {
        &self.children
    }

    /// The children of this name.
    pub fn children_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| child.name() == name)
    }

    /// The first child of this name.
    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children_named(name).next()
    }

    /// The text directly inside, without the white space around it.
    pub fn text(&self) -> &str {
        self.text.trim()
    }

    /// Where the [text](Self::text) stands, or the start tag if there is none.
    pub fn text_span(&self) -> Span {
        self.span_in_text(0..self.text().len())
    }

    /// Where a range of bytes of the [text](Self::text) stands in the file, for languages embedded in an element.
    pub fn span_in_text(&self, range: Range<usize>) -> Span {
        if self.text().is_empty() {
            return self.span();
        }
        let padding = self.text.len() - self.text.trim_start().len();
        let (start, end) = (range.start + padding, range.end + padding);
        // An offset between two pieces starts the later one, or ends the earlier one.
        let first = self.pieces.partition_point(|piece| piece.text_start <= start) - 1;
        let last = self.pieces.partition_point(|piece| piece.text_start < end).saturating_sub(1).max(first);
        self.name.source().span(self.written_offset(first, start)..self.written_offset(last, end.max(start)))
    }

    fn written_offset(&self, index: usize, offset: usize) -> usize {
        let piece = &self.pieces[index];
        let text_end = self.pieces.get(index + 1).map_or(self.text.len(), |next| next.text_start);
        if offset >= text_end { piece.written.end } else { piece.written.start + offset - piece.text_start }
    }

    /// The comments between the previous tag and this element.
    pub fn comments(&self) -> &[String] {
        &self.comments
    }

    /// The comments between the previous tag and this element's end tag. The root also gets those that follow it.
    pub fn closing_comments(&self) -> &[String] {
        &self.closing_comments
    }
}

impl Attribute {
    /// The name.
    pub fn name(&self) -> &str {
        self.name.text()
    }

    /// The value, without the white space around it.
    pub fn value(&self) -> &str {
        self.value.trim()
    }

    /// Where the value stands.
    pub fn span(&self) -> Span {
        self.value_span.clone()
    }
}
