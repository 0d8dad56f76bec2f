use std::fs;
use std::os::unix::fs::symlink;

use tram_support::{Files, OutputKind};

#[test]
fn an_input_or_output_is_known_under_every_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("data"), "input").unwrap();
    fs::create_dir(path("sub")).unwrap();
    fs::hard_link(path("data"), path("hard")).unwrap();
    symlink("data", path("soft")).unwrap();
    symlink("new", path("dangling")).unwrap();
    symlink(".", path("here")).unwrap();

    for name in ["data", "hard", "soft", "sub/../data", "here/data"] {
        let (mut read_first, mut claimed_first) = (Files::new(), Files::new());
        read_first.read([path("data")]).unwrap();
        assert_eq!(read_first.claim(path(name), OutputKind::Result).unwrap_err().code, "output-is-input");
        claimed_first.claim(path(name), OutputKind::Result).unwrap();
        assert_eq!(claimed_first.read([path("data")]).unwrap_err().code, "output-is-input");
    }
    let mut files = Files::new();
    for free in [path("new"), path("sub/new"), "/dev/null".into(), "/dev/null".into()] {
        files.claim(free, OutputKind::Result).unwrap();
    }
    for name in ["new", "dangling", "sub/../new", "here/new"] {
        assert_eq!(files.claim(path(name), OutputKind::Result).unwrap_err().code, "output-twice");
    }
}

#[test]
fn an_output_replaces_its_own_kind_and_no_source() {
    use OutputKind::{Machine, Program, Result};
    let utf16: Vec<u8> = "\u{feff}<osal/>".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let cases: [(&str, &[u8], &[OutputKind]); 13] = [
        ("lib.c", b"int x;", &[]),
        ("TABLE.H", b"1, 2", &[]),
        ("Makefile", b"all:", &[]),
        ("set", &utf16, &[]),
        ("mine.tceasm", b"# By hand\r\nCODE ;\r\n", &[]),
        ("noted.tceasm", b"#: tram 1\n# By hand\nCODE ;\n", &[]),
        ("made.s", b"#: tram 1\n\nCODE ;\n", &[Program]),
        ("a.out", b"\x7fTTA-PF\0", &[Program]),
        ("machine", b"<?xml version=\"1.0\"?>\n<!-- <a> -->\n<adf version=\"1.20\">", &[Machine]),
        ("broken.adf", b"adf>", &[Machine]),
        ("empty.c", b"", &[Program, Machine, Result]),
        ("s", b"{}", &[Program, Machine, Result]),
        ("old.svg", b"<svg><adf/></svg>", &[Program, Machine, Result]),
    ];
    let folder = tempfile::tempdir().unwrap();
    for (number, (name, contents, allowed)) in cases.into_iter().enumerate() {
        let (path, link) = (folder.path().join(name), folder.path().join(format!("{number}.json")));
        fs::write(&path, contents).unwrap();
        symlink(&path, &link).unwrap();
        for kind in [Program, Machine, Result] {
            let passes = [&path, &link].map(|path| Files::new().claim(path, kind).is_ok());
            assert_eq!(passes, [allowed.contains(&kind); 2], "{kind:?} over {name}");
        }
    }
}
