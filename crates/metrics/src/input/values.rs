//! A borrowed matrix of any element type.

use std::borrow::Cow;
use std::ops::Range;

use boskage_tensor_core::simd::vectorised;
use ndarray::{ArrayBase, ArrayView, Data, Dimension, IxDyn};

/// Several buffers of this many `f64`s fit the first-level cache together.
pub(super) const BLOCK_CELLS: usize = 512;

/// Rows of numbers, made with `into()` from a slice, a `Vec`, an array or an ndarray.
///
/// A slice is one column. An ndarray's first axis is its rows, and the other axes together are
/// its columns. Nothing is copied, unless an ndarray is not in standard layout.
#[derive(Clone, Debug)]
pub struct Values<'a> {
    pub(super) cells: Cells<'a>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// The shape that it was given in.
    pub(super) axes: IxDyn,
    /// The distance between the cells of a row: more than 1 if other axes follow the classes'.
    stride: usize,
}

/// The types that predictions, labels and weights may have: floats, integers and `bool`.
pub trait Element: Copy + 'static {
    #[doc(hidden)]
    fn erase(cells: Cow<'_, [Self]>) -> Cells<'_>;
}

macro_rules! elements {
    ($($variant:ident: $element:ty => $widen:expr,)*) => {
        #[derive(Clone, Debug)]
        pub enum Cells<'a> {
            $($variant(Cow<'a, [$element]>),)*
        }

        $(impl Element for $element {
            fn erase(cells: Cow<'_, [Self]>) -> Cells<'_> {
                Cells::$variant(cells)
            }
        })*

        impl Cells<'_> {
            fn widen(&self, span: Range<usize>, wide: &mut [f64]) {
                match self {
                    $(Self::$variant(cells) => widen(&cells[span], wide, $widen),)*
                }
            }

            fn widen_every(&self, first: usize, stride: usize, wide: &mut [f64]) {
                match self {
                    $(Self::$variant(cells) => {
                        let cells = cells[first..].iter().step_by(stride).copied().map($widen);
                        wide.iter_mut().zip(cells).for_each(|(wide, cell)| *wide = cell);
                    })*
                }
            }
        }
    };
}

elements! {
    F64: f64 => |cell| cell,
    F32: f32 => f64::from,
    Bool: bool => f64::from,
    U8: u8 => f64::from,
    U16: u16 => f64::from,
    U32: u32 => f64::from,
    U64: u64 => |cell| cell as f64,
    Usize: usize => |cell| cell as f64,
    I8: i8 => f64::from,
    I16: i16 => f64::from,
    I32: i32 => f64::from,
    I64: i64 => |cell| cell as f64,
}

fn widen<T: Copy>(cells: &[T], wide: &mut [f64], convert: impl Fn(T) -> f64) {
    vectorised(
        #[inline(always)]
        || {
            for (wide, &cell) in wide.iter_mut().zip(cells) {
                *wide = convert(cell);
            }
        },
    );
}

impl<'a> Values<'a> {
    pub(crate) fn new<T: Element>(cells: Cow<'a, [T]>, shape: &[usize]) -> Self {
        let (&rows, others) = shape.split_first().unwrap_or((&1, &[]));
        Self {
            cells: T::erase(cells),
            rows,
            columns: others.iter().product(),
            axes: IxDyn(shape),
            stride: 1,
        }
    }

    /// Makes a row of each lane along an axis or, with none, of each cell.
    pub(super) fn with_columns_on(self, axis: Option<usize>) -> Self {
        let axes = self.axes.slice();
        let (before, columns, after) = match axis {
            Some(axis) if axis < axes.len() => (&axes[..axis], axes[axis], &axes[axis + 1..]),
            _ => (axes, 1, &[][..]),
        };
        let stride: usize = after.iter().product();
        let rows = before.iter().product::<usize>() * stride;
        Self { rows, columns, stride: if columns == 1 { 1 } else { stride }, ..self }
    }

    pub(super) fn has_float_type(&self) -> bool {
        matches!(self.cells, Cells::F32(_) | Cells::F64(_))
    }

    /// Whether any cell passes the test.
    pub(super) fn any(&self, test: impl Fn(f64) -> bool) -> bool {
        let step = (BLOCK_CELLS / self.columns).max(1);
        let mut buffer = Vec::new();
        (0..self.rows).step_by(step).any(|start| {
            self.read(start..self.rows.min(start + step), &mut buffer)
                .iter()
                .any(|&cell| test(cell))
        })
    }

    /// The rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// The cells of some rows, converted in `buffer` if they are not `f64` already.
    pub(crate) fn read<'s>(&'s self, rows: Range<usize>, buffer: &'s mut Vec<f64>) -> &'s [f64] {
        let span = rows.start * self.columns..rows.end * self.columns;
        if let (Cells::F64(cells), 1) = (&self.cells, self.stride) {
            return &cells[span];
        }
        buffer.resize(span.len(), 0.0);
        if self.stride == 1 {
            self.cells.widen(span, buffer);
        } else {
            for (row, wide) in rows.zip(buffer.chunks_exact_mut(self.columns)) {
                let within = row % self.stride;
                self.cells.widen_every((row - within) * self.columns + within, self.stride, wide);
            }
        }
        buffer
    }
}

impl<'a, T: Element> From<&'a [T]> for Values<'a> {
    fn from(column: &'a [T]) -> Self {
        Self::new(column.into(), &[column.len()])
    }
}

impl<'a, T: Element, const N: usize> From<&'a [T; N]> for Values<'a> {
    fn from(column: &'a [T; N]) -> Self {
        column.as_slice().into()
    }
}

impl<'a, T: Element> From<&'a Vec<T>> for Values<'a> {
    fn from(column: &'a Vec<T>) -> Self {
        column.as_slice().into()
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for Values<'a> {
    fn from(array: ArrayView<'a, T, D>) -> Self {
        let cells = array.to_slice().map_or_else(|| array.iter().copied().collect(), Cow::from);
        Self::new(cells, array.shape())
    }
}

impl<'a, S: Data<Elem: Element>, D: Dimension> From<&'a ArrayBase<S, D>> for Values<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        array.view().into()
    }
}
