use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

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

fn build(cache: &Cache, input: &str) -> PathBuf {
    cache.get_or_build("test", &CacheKey::new().with(input), |entry| write_atomic(entry.join("file"), input)).unwrap()
}

fn backdate(file: &Path, days: u64) {
    fs::File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60)).unwrap();
}

#[test]
fn a_build_removes_what_has_lain_unused_for_a_month() {
    let folder = tempfile::tempdir().unwrap();
    let cache = || Cache::at(folder.path());
    let [old, recent, used, held] = ["old", "recent", "used", "held"].map(|input| build(&cache(), input));
    let holder = cache();
    build(&holder, "held");
    for (entry, days) in [(&old, 31), (&recent, 29), (&used, 31), (&held, 31)] {
        backdate(&entry.with_extension("lock"), days);
    }
    build(&cache(), "used");
    build(&cache(), "new");
    assert_eq!([&old, &recent, &used, &held].map(|entry| entry.exists()), [false, true, true, true]);
    assert!(!old.with_extension("lock").exists());
    assert_eq!(fs::read_to_string(build(&cache(), "old").join("file")).unwrap(), "old");
}

#[test]
fn over_the_limit_the_least_recently_used_go_first() {
    let folder = tempfile::tempdir().unwrap();
    let cache = || Cache::with_limit(folder.path(), 3500);
    let [a, b, c] = ["a", "b", "c"].map(|letter| build(&cache(), &letter.repeat(1000)));
    for (entry, days) in [(&a, 1), (&b, 3), (&c, 2)] {
        backdate(&entry.with_extension("lock"), days);
    }
    let d = build(&cache(), &"d".repeat(1000));
    assert_eq!([&a, &b, &c, &d].map(|entry| entry.exists()), [true, false, true, true]);
    let large = build(&cache(), &"e".repeat(5000));
    assert!(large.exists() && cache().usage().0 == 1);
}

#[test]
fn an_entry_stays_while_its_user_lives_however_the_cache_is_cleared() {
    let folder = tempfile::tempdir().unwrap();
    let builders = AtomicUsize::new(0);
    let alone = |entry: &Path| {
        assert_eq!(builders.fetch_add(1, Relaxed), 0);
        let written = write_atomic(entry.join("file"), "built");
        builders.fetch_sub(1, Relaxed);
        written
    };
    let clear = || Cache::at(folder.path()).clear().unwrap();
    let work = || {
        for _ in 0..100 {
            let user = Cache::with_limit(folder.path(), 0);
            let entry = user.get_or_build("test", &CacheKey::new(), alone).unwrap();
            clear();
            assert_eq!(fs::read_to_string(entry.join("file")).unwrap(), "built");
            drop(user);
            clear();
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
    clear();
    assert_eq!(fs::read_dir(folder.path().join("test")).unwrap().count(), 0);
}

#[test]
fn keys_tell_where_inputs_end() {
    assert_ne!(CacheKey::new().with("ab").with("c").to_string(), CacheKey::new().with("a").with("bc").to_string());
}
