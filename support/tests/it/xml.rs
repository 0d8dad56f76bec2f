use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tram_support::xml::{self, Element, Writer};
use tram_support::{Diagnostic, Source};

fn parse(text: &str) -> Result<Element, Diagnostic> {
    xml::parse(&Source::new("file", text))
}

#[test]
fn text_is_resolved_and_keeps_its_places() {
    let root = parse("<a k = ' x&amp;y '>\n one &lt;<!-- note --><![CDATA[<two>]]>&#xe9; three </a>").unwrap();
    assert_eq!(root.attribute("k").unwrap().value(), "x&y");
    assert_eq!(root.attribute("k").unwrap().span().text(), " x&amp;y ");
    assert_eq!(root.text(), "one <<two>é three");
    for (part, written) in [("one", "one"), ("<", "&lt;"), ("<two>", "<two>"), ("é", "&#xe9;"), ("three", "three")] {
        let start = root.text().find(part).unwrap();
        assert_eq!(root.span_in_text(start..start + part.len()).text(), written);
    }
}

#[test]
fn faults_are_named_with_their_line() {
    for (text, line, cause) in [
        ("<a>\n<b>\n</a>", 3, "expected </b>"),
        ("<a>\n<b>", 2, "<b> is never closed"),
        ("<a/>\n<a/>", 2, "second root"),
        ("\nname,width", 2, "outside the root"),
        ("<a>\n&nbsp;</a>", 2, "known entity"),
        ("<!DOCTYPE a [<!ENTITY e 'x'>]>\n<a>&e;</a>", 2, "known entity"),
        ("<a>\n<b k='1' k='2'/></a>", 2, "duplicated attribute"),
        ("<a>\n1 < 2</a>", 2, "name of an element"),
        ("<a>\n<!-- open", 2, "comment not closed"),
        (&"<a>\n".repeat(100_000), 65, "nested deeper"),
    ] {
        let problem = parse(text).unwrap_err();
        assert!(problem.message.contains(cause) && problem.labels[0].span.line() == line, "{problem}");
    }
}

#[test]
fn copying_keeps_comments() {
    let mut writer = Writer::new();
    writer.copy(&parse("<!--1--><a><!--2--><b k='v'>text</b><!--3--></a><!--4-->").unwrap());
    let expected = "<!-- 1 -->\n<a>\n  <!-- 2 -->\n  <b k=\"v\">text</b>\n  <!-- 3 -->\n  <!-- 4 -->\n</a>\n";
    assert!(writer.finish().ends_with(expected));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_stays_text(text in "[-<>&\"'\\]\n\r\t aé]{0,12}") {
        let mut writer = Writer::new();
        writer.comment(&text);
        writer.leaf_with("a", &[("k", &text)], &text);
        let root = parse(&writer.finish()).unwrap();
        prop_assert_eq!(root.text(), text.trim());
        prop_assert_eq!(root.attribute("k").unwrap().value(), text.trim());
    }
}
