use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tram_support::{Cache, CacheKey, Diagnostic, write_atomic};

struct Fixture {
    folder: tempfile::TempDir,
    builds: AtomicUsize,
}

impl Fixture {
    fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), builds: AtomicUsize::new(0) }
    }

    fn try_get(&self, finish: fn() -> Result<(), Diagnostic>) -> Result<PathBuf, Diagnostic> {
        Cache::at(self.folder.path()).get_or_build("test", &CacheKey::new().with("input"), |entry| {
            assert_eq!(fs::read_dir(entry).unwrap().count(), 0);
            self.builds.fetch_add(1, Relaxed);
            write_atomic(entry.join("file"), "built")?;
            finish()
        })
    }

    fn get(&self) -> PathBuf {
        let entry = self.try_get(|| Ok(())).unwrap();
        assert_eq!(fs::read_to_string(entry.join("file")).unwrap(), "built");
        entry
    }
}

#[test]
fn concurrent_users_share_one_build() {
    let fixture = Fixture::new();
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| fixture.get()))));
    assert_eq!(fixture.builds.into_inner(), 1);
}

#[test]
fn a_damaged_entry_is_built_again() {
    let damages: [fn(&Path) -> std::io::Result<()>; 4] = [
        |entry| fs::write(entry.join("file"), "burnt"),
        |entry| fs::remove_file(entry.join("file")),
        |entry| fs::write(entry.join(".manifest"), [0xff]),
        |entry| fs::remove_dir_all(entry).and_then(|()| fs::write(entry, "")),
    ];
    for damage in damages {
        let fixture = Fixture::new();
        damage(&fixture.get()).unwrap();
        fixture.get();
        assert_eq!(fixture.builds.into_inner(), 2);
    }
}

#[test]
fn a_build_that_fails_or_dies_is_not_kept() {
    let fixture = Fixture::new();
    assert!(fixture.try_get(|| Err(Diagnostic::error("test", "failed"))).is_err());
    assert!(std::panic::catch_unwind(|| fixture.try_get(|| panic!("died"))).is_err());
    fixture.get();
    assert_eq!(fixture.builds.into_inner(), 3);
}

#[test]
fn keys_tell_where_inputs_end() {
    assert_ne!(CacheKey::new().with("ab").with("c").to_string(), CacheKey::new().with("a").with("bc").to_string());
}
