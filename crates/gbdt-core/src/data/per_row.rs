//! Numbers for each row, from whatever a program holds them in.

use std::borrow::Cow;

use boskage_tensor_core::Number;
use ndarray::{Array1, Array2, ArrayBase, ArrayView1, ArrayView2, Axis, CowArray, CowRepr, Ix2};

/// `CowArray` spelt out, because the alias would keep the lifetime from shrinking.
type Matrix<'a, T> = ArrayBase<CowRepr<'a, T>, Ix2, T>;

/// One or several numbers for each row: a slice, a vector or an array of any [`Label`] type.
///
/// Borrowed `f32` values are not copied.
#[derive(Clone, Debug)]
pub struct PerRow<'a> {
    rounded: Matrix<'a, f32>,
    /// The values themselves, if rounding changed any.
    exact: Option<Matrix<'a, f64>>,
}

/// What labels, weights and base margins may be: floats, integers, `bool`s, or `Option`s of them.
pub trait Label: Number {
    #[doc(hidden)]
    fn per_row(values: CowArray<'_, Self, Ix2>) -> PerRow<'_> {
        let rounded = values.mapv(|value| value.to_f64() as f32).into();
        let is_changed = |value: f64| f64::from(value as f32) != value && !value.is_nan();
        let any_changed = !Self::FITS_F32 && values.iter().any(|value| is_changed(value.to_f64()));
        PerRow { rounded, exact: any_changed.then(|| values.mapv(Self::to_f64).into()) }
    }
}

impl Label for f32 {
    fn per_row(values: CowArray<'_, Self, Ix2>) -> PerRow<'_> {
        PerRow { rounded: values, exact: None }
    }
}

macro_rules! labels {
    ($($label:ty),*) => {$(impl Label for $label {})*};
}
labels!(f64, bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

impl<T: Label> Label for Option<T> {}

macro_rules! per_row_from {
    ($($source:ty => |$values:ident| $array:expr;)*) => {$(
        impl<'a, T: Label + 'a> From<$source> for PerRow<'a> {
            fn from($values: $source) -> Self {
                T::per_row($array.into())
            }
        }
    )*};
}

per_row_from! {
    ArrayView2<'a, T> => |values| values;
    Array2<T> => |values| values;
    &'a Array2<T> => |values| values.view();
    ArrayView1<'a, T> => |values| values.insert_axis(Axis(1));
    Array1<T> => |values| values.insert_axis(Axis(1));
    &'a Array1<T> => |values| values.view().insert_axis(Axis(1));
    &'a [T] => |values| ArrayView1::from(values).insert_axis(Axis(1));
    &'a Vec<T> => |values| ArrayView1::from(values).insert_axis(Axis(1));
    Vec<T> => |values| Array1::from(values).insert_axis(Axis(1));
}

impl<'a, T: Label, const ROWS: usize> From<&'a [T; ROWS]> for PerRow<'a> {
    fn from(values: &'a [T; ROWS]) -> Self {
        values.as_slice().into()
    }
}

impl<'a, T: Label + 'a, const ROWS: usize> From<[T; ROWS]> for PerRow<'a> {
    fn from(values: [T; ROWS]) -> Self {
        Vec::from(values).into()
    }
}

impl<'a, T: Label> From<Cow<'a, [T]>> for PerRow<'a> {
    fn from(values: Cow<'a, [T]>) -> Self {
        match values {
            Cow::Borrowed(values) => values.into(),
            Cow::Owned(values) => values.into(),
        }
    }
}

impl<'a> PerRow<'a> {
    pub(super) fn rounded(&self) -> ArrayView2<'_, f32> {
        self.rounded.view()
    }

    pub(super) fn exact(&self) -> Option<ArrayView2<'_, f64>> {
        self.exact.as_ref().map(|values| values.view())
    }

    /// The values in one run, where there should be one for each row.
    pub(super) fn into_flat(self) -> Self {
        if self.rounded.is_standard_layout() && self.rounded.ncols() == 1 {
            return Self { exact: None, ..self };
        }
        Vec::from_iter(self.rounded.iter().copied()).into()
    }

    pub(super) fn borrowed(&self) -> PerRow<'_> {
        PerRow { rounded: self.rounded().into(), exact: self.exact().map(Into::into) }
    }

    pub(super) fn into_owned(self) -> PerRow<'static> {
        let exact = self.exact.map(|values| values.into_owned().into());
        PerRow { rounded: self.rounded.into_owned().into(), exact }
    }

    pub(super) fn take(&self, rows: &[usize]) -> PerRow<'static> {
        let exact = self.exact().map(|values| take(values, rows).into());
        PerRow { rounded: take(self.rounded(), rows).into(), exact }
    }

    /// Each value less the origin of its column, subtracted before rounding. With one column, any
    /// further origins are those of further outputs, and equal the first.
    pub(super) fn centred(&self, origins: &[f64]) -> PerRow<'static> {
        let value = |place: (usize, usize)| match &self.exact {
            Some(exact) => exact[place],
            None => self.rounded[place].into(),
        };
        let origin = |column: usize| origins.get(column).copied().unwrap_or(0.0);
        let centred = |place: (usize, usize)| (value(place) - origin(place.1)) as f32;
        Array2::from_shape_fn(self.rounded.dim(), centred).into()
    }
}

/// `select` would first make a view of every row, ten times the size of a label.
fn take<T: Copy>(values: ArrayView2<'_, T>, rows: &[usize]) -> Array2<T> {
    Array2::from_shape_fn((rows.len(), values.ncols()), |(at, column)| values[[rows[at], column]])
}
