//! Writes a file whole or not at all.
//!
//! The bytes go to a hidden file beside it, which takes its name once they are all on the disk.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

/// Writes a file, in place of any that is there. Its permissions stay, and so does a link to it.
/// A device or a pipe takes the bytes as they come.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let old = match fs::metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => None,
        old => Some(old?),
    };
    let Some(path) = end_of_links(path).filter(|_| old.as_ref().is_none_or(|old| old.is_file()))
    else {
        return fs::write(path, contents);
    };
    let draft = draft(&path, contents)?;
    if let Some(old) = old {
        // A rename would not mind that the file is read-only.
        File::options().write(true).open(&path)?;
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.persist(path)?;
    Ok(())
}

/// Writes a new file. If the name is taken, it fails with [`ErrorKind::AlreadyExists`].
pub fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    draft(path, contents)?.persist_noclobber(path)?;
    Ok(())
}

fn draft(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    // `tempfile_in` would hide the file from other users, and add its name to every error.
    let open = |name: &Path| File::create_new(name);
    let mut draft = tempfile::Builder::new().prefix(".stepwind-").make_in(folder_of(path), open)?;
    draft.as_file_mut().write_all(contents)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// The name that `path` leads to, which need not exist. `/dev/stdout` and the like lead to a
/// descriptor, and so to no name.
fn end_of_links(path: &Path) -> Option<PathBuf> {
    let folder = folder_of(path);
    let is_descriptors = |real: PathBuf| real.starts_with("/proc") || real == Path::new("/dev/fd");
    if folder.canonicalize().is_ok_and(is_descriptors) {
        return None;
    }
    path.read_link().map_or(Some(path.into()), |target| end_of_links(&folder.join(target)))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}
