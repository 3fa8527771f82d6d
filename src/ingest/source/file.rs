//! What the system knows of a file, on every platform.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::SystemTime;

/// The same under all the names of a file. A new file may get that of a deleted one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64, u64);

#[cfg(unix)]
impl FileId {
    pub fn at(_path: &Path, metadata: &Metadata) -> io::Result<Self> {
        use std::os::unix::fs::MetadataExt;
        Ok(Self(metadata.dev(), metadata.ino()))
    }

    pub fn of(file: &File) -> io::Result<Self> {
        Self::at(Path::new(""), &file.metadata()?)
    }
}

/// Windows tells a file's index only through a handle, whose hash is made of it.
#[cfg(not(unix))]
impl FileId {
    pub fn at(path: &Path, _metadata: &Metadata) -> io::Result<Self> {
        let handle = same_file::Handle::from_path(path)?;
        Ok(Self(0, crate::base::digest(handle)))
    }

    pub fn of(file: &File) -> io::Result<Self> {
        let handle = same_file::Handle::from_file(file.try_clone()?)?;
        Ok(Self(0, crate::base::digest(handle)))
    }
}

impl FileId {
    /// Of what a path names now, if anything.
    pub fn named(path: &Path) -> Option<Self> {
        Self::at(path, &path.metadata().ok()?).ok()
    }
}

/// Changes when a file or folder is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub modified: SystemTime,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
        }
    }

    /// Whether the last write is so long ago that another would change the time, however coarse it is.
    pub fn is_settled(self) -> bool {
        !self.modified.elapsed().is_ok_and(|age| age.as_secs() < 1)
    }
}

/// Whether an open file has lost its last name, so that only we keep its space in use.
pub fn is_deleted(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::nlink(metadata) == 0;
    #[cfg(not(unix))]
    return metadata.is_file();
}

/// Reads at an offset, so that threads can share the file.
pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, bytes, offset);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, bytes, offset);
}

/// Whether all of `bytes` could be read.
pub fn fill_at(file: &File, bytes: &mut [u8], offset: u64) -> bool {
    read_at(file, bytes, offset).is_ok_and(|length| length == bytes.len())
}
