use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};

use tram_support::{Source, write_atomic};

const TEXT: &str = "<a>\ncafé\n</a>\n";

#[test]
fn every_encoding_and_line_end_gives_the_same_text() {
    for text in [TEXT.to_owned(), TEXT.replace('\n', "\r\n"), TEXT.replace('\n', "\r")] {
        let mut files = vec![text.chars().map(|character| character as u8).collect::<Vec<_>>()];
        for text in [format!("\u{feff}{text}"), text] {
            files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
            files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
            files.push(text.into_bytes());
        }
        for bytes in files {
            assert_eq!(Source::decode("file", &bytes).unwrap().text(), TEXT, "{bytes:x?}");
        }
    }
}

#[test]
fn what_cannot_be_decoded_names_its_line_and_cause() {
    for (bytes, expected) in [
        (&b"caf\xc3\xa9\ncaf\xe9"[..], "line 2: it starts as UTF-8"),
        (b"\xff\xfe\n\0a", "line 2: it starts as UTF-16LE but"),
        (b"\xff\xfe\x00\xd8a\0", "line 1: it starts as UTF-16LE but"),
        (b"\xff\xfe\0\0a\0\0\0", "line 1: a zero byte shows that it is UTF-32"),
        (b"\x7fELF\n\n\0", "line 3: a zero byte"),
    ] {
        let message = Source::decode("file", bytes).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn an_endless_file_is_refused() {
    assert_eq!(Source::read("/dev/zero").unwrap_err().code, "file-too-large");
}

#[test]
fn replacing_a_file_keeps_its_links_and_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let (file, link) = (folder.path().join("file"), folder.path().join("link"));
    write_atomic(&file, "old").unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("file", &link).unwrap();

    write_atomic(&link, "new").unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "new");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(link.is_symlink());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_link_to_a_missing_file_is_kept_and_a_ring_of_links_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let [file, link, ring] = ["file", "link", "ring"].map(|name| folder.path().join(name));
    symlink("file", &link).unwrap();
    write_atomic(&link, "new").unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(file).unwrap(), "new");

    symlink("ring", &ring).unwrap();
    assert!(write_atomic(&ring, "new").unwrap_err().message.contains("symbolic links"));
}

#[test]
fn a_stream_that_was_sent_to_a_file_keeps_its_earlier_output() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    fs::write(&log, "earlier\n").unwrap();
    let stream = fs::File::options().append(true).open(&log).unwrap();
    write_atomic(format!("/dev/fd/{}", stream.as_raw_fd()), "later\n").unwrap();
    assert_eq!(fs::read_to_string(log).unwrap(), "earlier\nlater\n");
}

#[test]
fn an_unfinished_file_replaces_nothing_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    write_atomic(&path, "old").unwrap();
    let mut file = tram_support::AtomicFile::create(&path).unwrap();
    std::io::Write::write_all(&mut file, &[0; 100_000]).unwrap();
    drop(file);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_failed_write_says_why() {
    let folder = tempfile::tempdir().unwrap();
    assert!(
        write_atomic(folder.path().join("no/file"), "").unwrap_err().message.ends_with("no such file or directory")
    );
    assert!(write_atomic("/dev/full", "text").unwrap_err().remedy.unwrap().contains("disk space"));
}
