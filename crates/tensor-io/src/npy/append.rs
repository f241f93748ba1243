//! Writing an npy file whose number of rows is not known at the start.

use std::io::{Seek, Write};
use std::path::Path;

use boskage_tensor_core::{AsTensor, DType, Shape};

use super::header;
use crate::error::in_file;
use crate::item::write_elements;
use crate::{AtomicFile, Error, Result};

/// Writes an npy file a batch of rows at a time.
///
/// The file appears only at [`finish`](Self::finish); dropping the appender leaves nothing.
#[derive(Debug)]
pub struct Appender {
    file: AtomicFile,
    dtype: DType,
    /// The shape of the rows so far.
    shape: Shape,
    /// Set while a batch is being written, so that `finish` fails after a partial write.
    torn: bool,
}

impl Appender {
    /// Starts a file of rows of `row_shape`: `&[]` for a vector, `&[n]` for a matrix.
    ///
    /// # Errors
    /// When the file cannot be created, or npy lacks the type.
    pub fn create(path: impl AsRef<Path>, dtype: DType, row_shape: &[usize]) -> Result<Self> {
        in_file(path.as_ref(), || {
            let shape = Shape::new([&[0], row_shape].concat())?;
            let mut file = AtomicFile::create(&path)?.seekable()?;
            file.write_all(&header::encode(dtype, &shape)?)?;
            Ok(Self { file, dtype, shape, torn: false })
        })
    }

    /// Starts with a copy of the rows of the file that it will replace.
    ///
    /// # Errors
    /// When that file cannot be read, or holds a scalar.
    pub fn extend(path: impl AsRef<Path>) -> Result<Self> {
        let rows = super::map(&path)?;
        let mut appender = Self::create(path, rows.dtype(), rows.shape().get(1..).unwrap_or(&[]))?;
        appender.append(&rows)?;
        Ok(appender)
    }

    /// Adds a batch, whose first axis counts its rows.
    ///
    /// # Errors
    /// When its type or row shape is not the file's, or writing fails.
    pub fn append(&mut self, rows: impl AsTensor) -> Result<()> {
        let path = self.file.path().to_owned();
        in_file(&path, || {
            self.check_whole()?;
            let rows = rows.as_tensor()?;
            let dtype = rows.layout().dtype();
            let shape = rows.layout().shape();
            let row_shape = &self.shape[1..];
            if dtype != self.dtype || shape.get(1..) != Some(row_shape) {
                let expected = format!("{} rows of shape {}", self.dtype, Shape::new(row_shape)?);
                return Err(Error::mismatch(expected, format!("a {dtype} batch of shape {shape}")));
            }
            self.shape = Shape::new([&[self.rows() + shape[0]], row_shape].concat())?;
            self.torn = true;
            write_elements(&mut self.file, &rows)?;
            self.torn = false;
            Ok(())
        })
    }

    /// The number of rows so far.
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    /// Completes the file, waits for the disk and puts it in place.
    ///
    /// # Errors
    /// When writing fails, or failed before.
    pub fn finish(mut self) -> Result<()> {
        let path = self.file.path().to_owned();
        in_file(&path, || {
            self.check_whole()?;
            self.file.rewind()?;
            self.file.write_all(&header::encode(self.dtype, &self.shape)?)?;
            Ok(self.file.commit()?)
        })
    }

    fn check_whole(&self) -> Result<()> {
        if self.torn { Err(Error::damaged("an earlier batch was written in part")) } else { Ok(()) }
    }
}
