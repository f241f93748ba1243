//! What a name leads to: a file that can be replaced, or a stream that cannot.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::system;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a name's symbolic links end, whether or not a file is there yet.
///
/// # Errors
/// When the name is empty, or the links form a loop.
pub fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        match fs::read_link(&path) {
            Ok(next) if descriptor(&path).is_none() => path = path.with_file_name("").join(next),
            _ => return Ok(path),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Whether a name is that of a pipe, a device, or a file that this process already has open, as
/// `/dev/stdout` is. These are written to, and never replaced.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file())
        || follow_links(path).is_ok_and(|end| descriptor(&end).is_some())
}

/// Opens a [stream](is_stream). An open file goes on from where it stands, so `>>` still appends.
pub(super) fn open_stream(path: &Path) -> io::Result<File> {
    match descriptor(&follow_links(path)?) {
        Some(descriptor) => system::duplicate(descriptor),
        None => File::options().write(true).open(path),
    }
}

/// The number in a name such as `/dev/fd/1` or `/proc/self/fd/1`.
fn descriptor(path: &Path) -> Option<i32> {
    let number: u16 = path.file_name()?.to_str()?.parse().ok()?;
    let folder = path.parent()?.canonicalize().ok()?;
    let is_ours = |name: &&str| fs::canonicalize(name).is_ok_and(|ours| ours == folder);
    ["/dev/fd", "/proc/self/fd"].iter().any(is_ours).then_some(number.into())
}

/// Gives a new file the owner, group, extended attributes and mode of the one that it will replace.
pub(super) fn copy_access(old: &File, new: &File) -> io::Result<()> {
    let wanted = old.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let found = new.metadata()?;
        if (found.uid(), found.gid()) != (wanted.uid(), wanted.gid()) {
            fchown(new, Some(wanted.uid()), Some(wanted.gid()))?;
        }
    }
    system::copy_attributes(old, new)?;
    new.set_permissions(wanted.permissions())
}
