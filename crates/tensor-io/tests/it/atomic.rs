use std::fs;
use std::io::{self, Write};

use boskage_tensor_io::{AtomicFile, replace_file};

use crate::samples::{assert_refused, names_in};

#[test]
fn a_failed_write_leaves_the_target_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    replace_file(&path, |file| file.write_all(b"old")).unwrap();
    let failed = replace_file(&path, |file| {
        file.write_all(&[0; 100_000])?;
        Err(io::Error::other("the disk is full"))
    });
    assert_refused(failed, "a: the disk is full");
    assert_refused(
        replace_file(folder.path().join("missing/b"), |file| file.flush()),
        "missing/b: ",
    );
    assert!(AtomicFile::create(folder.path()).is_err());
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(names_in(folder.path()), ["a"]);
}

#[cfg(unix)]
#[test]
fn permissions_are_ordinary_or_kept_and_links_are_followed() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [plain, ours, link] = ["plain", "ours", "link"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&plain, "").unwrap();
    replace_file(&ours, |file| file.write_all(b"old")).unwrap();
    assert_eq!(mode(&ours), mode(&plain));

    fs::set_permissions(&ours, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&ours, &link).unwrap();
    replace_file(&link, |file| file.write_all(b"new")).unwrap();
    assert!(link.is_symlink());
    assert_eq!((mode(&ours), fs::read(&ours).unwrap()), (0o640, b"new".to_vec()));
}

#[cfg(unix)]
#[test]
fn a_link_to_a_file_that_is_not_there_yet_stays_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("latest");
    std::os::unix::fs::symlink("today", &link).unwrap();
    replace_file(&link, |file| file.write_all(b"new")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(folder.path().join("today")).unwrap(), b"new");
}

#[cfg(target_os = "linux")]
#[test]
fn an_open_file_is_continued_and_not_replaced() {
    use std::os::fd::AsRawFd;

    let mut log = tempfile::NamedTempFile::new().unwrap();
    log.write_all(b"one ").unwrap();
    replace_file(format!("/dev/fd/{}", log.as_raw_fd()), |file| file.write_all(b"two ")).unwrap();
    log.write_all(b"three").unwrap();
    assert_eq!(fs::read(log.path()).unwrap(), b"one two three");
}
