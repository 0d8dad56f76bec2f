use tram_support::{Diagnostic, Diagnostics, Source, did_you_mean};

#[test]
fn a_report_shows_both_places_and_the_remedy() {
    let source = Source::new("a.adf", "bus één\nbus één\n");
    let report = Diagnostic::error("twice", "two buses have one name")
        .with_label(source.span(14..19), "again")
        .with_label(source.span(4..9), "first")
        .with_remedy("rename one");
    let expected = "\
error[twice]: two buses have one name
 --> a.adf:2:5
  |
1 | bus één
  |     --- first
2 | bus één
  |     ^^^ again
  |
  = help: rename one";
    assert_eq!(report.to_string(), expected);
    assert_eq!(report.labels[0].span.to_string(), "a.adf:2:5");
}

#[test]
fn any_span_can_be_shown() {
    for text in ["", "\n", "é\n\n", "a\té\u{1b}[0m\n漢"] {
        let source = Source::new("file", text);
        for (start, end) in (0..16).flat_map(|start| (0..16).map(move |end| (start, end))) {
            let report = Diagnostic::error("test", "test").with_label(source.span(start..end), "here").to_string();
            assert!(report.contains("file") && !report.contains('\u{1b}'), "{report}");
        }
    }
}

#[test]
fn a_report_is_short_and_exact_whatever_the_file() {
    for (filler, second_place) in [("<é/>", "file:1:40001"), ("<é/\n", "file:10001:1")] {
        let source = Source::new("file", filler.repeat(20_000));
        let report = Diagnostic::error("test", "name".repeat(9000))
            .with_label(source.span(50_000..80_000), "here")
            .with_label(source.span(0..1), "there")
            .to_string();
        assert!(report.len() < 3000, "{}", report.len());
        assert!([second_place, "here", "there"].iter().all(|part| report.contains(part)), "{report}");
        assert_eq!(source.span(50_000..50_000).to_string(), second_place);
    }
}

#[test]
fn a_long_list_is_cut_short_but_keeps_its_errors() {
    let mut list: Diagnostics = (0..80).map(|_| Diagnostic::warning("test", "minor")).collect();
    list.push(Diagnostic::error("test", "major"));
    assert!(list.to_string().ends_with("error[test]: major\n\nand 31 more"));
}

#[test]
fn only_near_names_are_suggested() {
    let names = ["quad", "quad-logic", "minimal"];
    assert_eq!(did_you_mean("QAUD", names), Some("quad"));
    assert_eq!(did_you_mean("quad_logic", names), Some("quad-logic"));
    assert_eq!(did_you_mean("huge", names), None);
}
