use std::fs;

use tram_learn::{Lessons, Target};

use crate::{assert_says, data, wren};

const FILES: [&str; 3] = ["Wren.td", "WrenFormats.td", "WrenInstructions.td"];

/// Learns from a copy of the target, whose included files are in a folder of their own.
fn learn(change: impl Fn(&str, String) -> Vec<u8>) -> Result<Lessons, String> {
    let (main, others) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for (name, folder) in FILES.into_iter().zip([&main, &others, &others]) {
        fs::write(folder.path().join(name), change(name, fs::read_to_string(data(name)).unwrap())).unwrap();
    }
    let (mut lessons, target) =
        (Lessons::default(), Target::read(&main.path().join(FILES[0]), &[others.path().into()]));
    target.and_then(|target| lessons.learn(&target)).map(|_| lessons).map_err(|error| error.to_string())
}

#[test]
fn a_damaged_file_gets_an_error_with_its_place() {
    let deep = "[".repeat(300);
    for (from, to, parts) in [
        ("\"sub\", Words", "\"sub, Words", ["a string has no end", "WrenInstructions.td:27:18"]),
        ("nest. */ */", "nest. */", ["a comment has no end", "WrenFormats.td:18:1"]),
        ("def LDW : Read", "def LDW : Raed", ["Couldn't find class 'Raed'", "WrenInstructions.td:39:11"]),
        ("let Size = 4;", "let Size = 4", ["expected ';'", "WrenFormats.td:11:3"]),
        ("\"WrenFormats.td\"", "\"Formats.td\"", ["cannot find `Formats.td`", "Wren.td:37:9"]),
        ("def small", "include \"Wren.td\" def small", ["no file includes itself", "td-limit"]),
        ("def small", &deep, ["brackets nest deeper", "WrenInstructions.td:1:257"]),
        ("def mask", "def @mask\u{e9}", ["td-syntax", "WrenInstructions.td:2:"]),
    ] {
        assert_says(&learn(|_, text| text.replace(from, to).into()).unwrap_err(), &parts);
    }
    assert_says(&learn(|_, _| Vec::new()).unwrap_err(), &["defines no instruction"]);
    let cut = learn(|name, text| text[..if name == FILES[2] { 700 } else { text.len() }].into());
    assert_says(&cut.unwrap_err(), &["td-syntax", ".td:"]);
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let mut clean = Lessons::default();
    clean.learn(&wren()).unwrap();
    let saved = learn(|name, text| {
        let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        if name == FILES[1] { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into() }
    });
    assert_eq!(saved.unwrap(), clean);
}
