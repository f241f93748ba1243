//! What every format's writer takes: tensors that are described now and produced in their turn.

use std::collections::HashSet;
use std::io::Write;

use boskage_tensor_core::tensor::TensorRef;

use crate::{AsTensor, ByteOrder, DType, ErrorKind, Result, Shape};

/// How the members of an npz archive are packed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// As they are and aligned, so that they can be mapped; like `numpy.savez`.
    #[default]
    Stored,
    /// Like `numpy.savez_compressed`.
    Deflated,
}

type Producer<'a> = Box<dyn Fn(&mut dyn Write) -> Result<()> + 'a>;

pub(crate) struct Item<'a> {
    pub name: String,
    pub dtype: DType,
    pub shape: Shape,
    pub produce: Producer<'a>,
}

impl<'a> Item<'a> {
    pub fn new(name: &str, array: impl AsTensor + 'a) -> Result<Self> {
        let (dtype, shape) = array.dtype_and_shape()?;
        let produce = move |writer: &mut dyn Write| write_elements(writer, &array.as_tensor()?);
        Ok(Self { name: name.to_owned(), dtype, shape, produce: Box::new(produce) })
    }

    pub fn all(
        arrays: impl IntoIterator<Item = (impl AsRef<str>, impl AsTensor + 'a)>,
    ) -> Result<Vec<Self>> {
        let mut names = HashSet::new();
        let items = arrays.into_iter().map(|(name, array)| match name.as_ref() {
            name if names.insert(name.to_owned()) => Self::new(name, array),
            name => Err(ErrorKind::DuplicateName(name.to_owned()).into()),
        });
        items.collect()
    }

    /// The bytes that [`write_elements`](Self::write_elements) writes.
    pub fn size(&self) -> usize {
        self.shape.elements() * self.dtype.size()
    }

    pub fn write_elements(&self, writer: &mut dyn Write) -> Result<()> {
        (self.produce)(writer)
    }
}

/// Writes the elements as every format here stores them: little-endian, in C order.
pub(crate) fn write_elements(writer: &mut dyn Write, tensor: &TensorRef<'_>) -> Result<()> {
    tensor.for_each_block(ByteOrder::Little, |block| Ok(writer.write_all(block)?))
}
