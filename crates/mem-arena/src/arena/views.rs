//! Borrowing an arena's memory: by handle, by name, several slots at once, or flat.

use std::ops::Range;

use bytemuck::Pod;
use ndarray::{ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Dimension};

use super::{Arena, Handle, Row, Slot};
use crate::Error;

const FITS: &str = "a slot has as many elements as its shape";

impl<T: Pod> Arena<T> {
    /// A slot's weights or gradient, in constant time. Nothing is allocated, unless ndarray does
    /// so for a dynamic shape of more than four axes.
    ///
    /// # Panics
    /// Unless the arena [`holds`](Self::holds) the handle.
    #[inline]
    #[track_caller]
    pub fn view<D: Dimension>(&self, handle: Handle<D>) -> ArrayView<'_, T, D> {
        let (span, shape) = self.expect(handle);
        ArrayView::from_shape(shape, &self.storage.buffer[span]).expect(FITS)
    }

    /// [`view`](Self::view), to write.
    ///
    /// # Panics
    /// Unless the arena [`holds`](Self::holds) the handle.
    #[inline]
    #[track_caller]
    pub fn view_mut<D: Dimension>(&mut self, handle: Handle<D>) -> ArrayViewMut<'_, T, D> {
        let (span, shape) = self.expect(handle);
        ArrayViewMut::from_shape(shape, &mut self.storage.buffer[span]).expect(FITS)
    }

    /// Mutable views of a tuple or an array of handles, all at once.
    ///
    /// # Errors
    /// When a handle repeats or is foreign.
    pub fn views_mut<H: Handles<T>>(&mut self, handles: H) -> Result<H::Views<'_>, Error> {
        handles.borrow(self)
    }

    /// Whether the handle is from this arena since it was last cleared, or one that it merged or is
    /// a clone of.
    pub fn holds<D>(&self, handle: Handle<D>) -> bool {
        self.position(handle).is_ok()
    }

    /// The slot of this name, or its gradient for `d_<slot>`.
    pub fn get(&self, name: &str) -> Option<ArrayViewD<'_, T>> {
        self.handle(name).map(|handle| self.view(handle))
    }

    /// [`get`](Self::get), to write.
    pub fn get_mut(&mut self, name: &str) -> Option<ArrayViewMutD<'_, T>> {
        self.handle(name).map(|handle| self.view_mut(handle))
    }

    /// Every slot with its weights and its gradient. The borrows are disjoint, so they can go to
    /// different threads.
    pub fn iter_mut(
        &mut self,
    ) -> impl Iterator<Item = (&Slot, ArrayViewMutD<'_, T>, ArrayViewMutD<'_, T>)> {
        let pieces = self.storage.pieces_mut(self.slots.iter().map(|slot| slot.span.clone()));
        self.slots.iter().zip(pieces).map(|(slot, (weights, gradient))| {
            let view = |cells| ArrayViewMut::from_shape(&*slot.shape, cells).expect(FITS);
            (slot, view(weights), view(gradient))
        })
    }

    /// The used part of the row of weights.
    pub fn weights(&self) -> &[T] {
        self.storage.get(Row::Weights, 0..self.used())
    }

    /// The used part of the row of gradients.
    pub fn gradients(&self) -> &[T] {
        self.storage.get(Row::Gradients, 0..self.used())
    }

    /// The weights and the gradients, frozen slots included, for a step in one pass.
    pub fn rows_mut(&mut self) -> (&mut [T], &mut [T]) {
        self.storage.rows_mut(self.layout.end())
    }

    /// Overwrites all the weights.
    ///
    /// # Errors
    /// Unless there are [`used`](Self::used) of them.
    pub fn set_weights(&mut self, weights: &[T]) -> Result<(), Error> {
        self.check_row(weights.len())?;
        self.rows_mut().0.copy_from_slice(weights);
        Ok(())
    }

    /// Sets every gradient to zero.
    pub fn zero_gradients(&mut self) {
        bytemuck::fill_zeroes(self.rows_mut().1);
    }

    pub(super) fn check_row(&self, len: usize) -> Result<(), Error> {
        if len == self.used() {
            Ok(())
        } else {
            Err(Error::Length { expected: self.used(), found: len })
        }
    }

    /// Where a handle's elements lie in the buffer, and their shape.
    #[inline]
    fn resolve<D: Dimension>(&self, handle: Handle<D>) -> Result<(Range<usize>, D), Error> {
        let slot = &self.slots[self.position(handle)?];
        let mut shape = D::zeros(slot.shape.len());
        shape.slice_mut().copy_from_slice(&slot.shape);
        Ok((self.storage.locate(handle.row(), slot.span.clone()), shape))
    }

    #[inline]
    #[track_caller]
    fn expect<D: Dimension>(&self, handle: Handle<D>) -> (Range<usize>, D) {
        match self.resolve(handle) {
            Ok(found) => found,
            Err(error) => panic!("{error}"),
        }
    }
}

/// Handles that [`Arena::views_mut`] takes: a tuple of up to eight, or an array.
pub trait Handles<T> {
    /// A mutable view in place of each handle.
    type Views<'a>
    where
        T: 'a;

    #[doc(hidden)]
    fn borrow(self, arena: &mut Arena<T>) -> Result<Self::Views<'_>, Error>;
}

impl<T: Pod, D: Dimension, const N: usize> Handles<T> for [Handle<D>; N] {
    type Views<'a> = [ArrayViewMut<'a, T, D>; N];

    fn borrow(self, arena: &mut Arena<T>) -> Result<Self::Views<'_>, Error> {
        self.iter().try_for_each(|&handle| arena.position(handle).map(drop))?;
        let found = self.map(|handle| arena.expect(handle));
        let spans = found.each_ref().map(|(span, _)| span.clone());
        let pieces = arena.storage.buffer.get_disjoint_mut(spans).map_err(|_| Error::Overlap)?;
        let mut pieces = pieces.into_iter();
        Ok(found.map(|(_, shape)| {
            ArrayViewMut::from_shape(shape, pieces.next().expect(FITS)).expect(FITS)
        }))
    }
}

macro_rules! tuples {
    () => {};
    ($($handle:ident $piece:ident $axes:ident,)+) => {
        impl<T: Pod, $($axes: Dimension),+> Handles<T> for ($(Handle<$axes>,)+) {
            type Views<'a> = ($(ArrayViewMut<'a, T, $axes>,)+);

            #[inline]
            fn borrow(self, arena: &mut Arena<T>) -> Result<Self::Views<'_>, Error> {
                let ($($handle,)+) = self;
                $(let $handle = arena.resolve($handle)?;)+
                let pieces = arena.storage.buffer.get_disjoint_mut([$($handle.0),+]);
                let [$($piece),+] = pieces.map_err(|_| Error::Overlap)?;
                Ok(($(ArrayViewMut::from_shape($handle.1, $piece).expect(FITS),)+))
            }
        }
        tuples!(shorter: $($handle $piece $axes,)+);
    };
    (shorter: $handle:ident $piece:ident $axes:ident, $($rest:tt)*) => {
        tuples!($($rest)*);
    };
}

tuples!(a a_cells A, b b_cells B, c c_cells C, d d_cells D, e e_cells E, f f_cells F, g g_cells G, h h_cells H,);
