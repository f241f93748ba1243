//! Equal slots that are lent out and taken back.

use std::fmt;
use std::ops::{Index, IndexMut};

use bytemuck::Pod;

use crate::Error;
use crate::buffer::{Buffer, CACHE_LINE};
use crate::layout::Layout;

/// One slot of a [`Pool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotId(usize);

impl SlotId {
    /// The slot's position in [`Pool::slots_mut`].
    #[inline]
    pub fn index(self) -> usize {
        self.0
    }
}

/// A bounded number of equal slots in one allocation, each starting on a 64-byte boundary.
///
/// A slot starts as zeros, and takes no physical memory until it is used.
///
/// ```
/// use boskage_mem_arena::Pool;
///
/// let mut histograms = Pool::<i64>::new(256, 2)?;
/// let (left, right) = (histograms.acquire().unwrap(), histograms.acquire().unwrap());
/// histograms[left][3] += 1;
/// assert_eq!(histograms.acquire(), None);
/// histograms.release(right);
/// assert_eq!(histograms.acquire(), Some(right));
/// # Ok::<(), boskage_mem_arena::Error>(())
/// ```
pub struct Pool<T> {
    buffer: Buffer<T>,
    slot_len: usize,
    stride: usize,
    max_slots: usize,
    /// For each slot ever acquired, whether it is out now.
    lent: Vec<bool>,
    released: Vec<SlotId>,
}

impl<T: Pod> Pool<T> {
    /// Reserves `max_slots` slots of `slot_len` elements.
    ///
    /// # Errors
    /// When the size overflows or the system refuses it.
    pub fn new(slot_len: usize, max_slots: usize) -> Result<Self, Error> {
        let mut layout = Layout::new::<T>(CACHE_LINE)?;
        // Empty slots get a stride too, so that they can be told apart.
        let stride = layout.padded(slot_len.max(1))?;
        let all = layout.place(stride.checked_mul(max_slots).ok_or(Error::Overflow)?)?;
        let buffer = Buffer::zeroed(all.end, CACHE_LINE)?;
        Ok(Self { buffer, slot_len, stride, max_slots, lent: Vec::new(), released: Vec::new() })
    }

    /// Lends a slot, or `None` if all are out.
    ///
    /// The slot released last comes first, because it is likeliest to be in cache. It holds
    /// whatever was left in it.
    pub fn acquire(&mut self) -> Option<SlotId> {
        if let Some(slot) = self.released.pop() {
            self.lent[slot.0] = true;
            return Some(slot);
        }
        let fresh = SlotId(self.lent.len());
        (fresh.0 < self.max_slots).then(|| {
            self.lent.push(true);
            fresh
        })
    }

    /// Takes a slot back.
    ///
    /// # Panics
    /// When the slot is not out: lending it twice would give two owners the same memory.
    pub fn release(&mut self, slot: SlotId) {
        assert!(self.lent.get(slot.0) == Some(&true), "slot {} is not lent out", slot.0);
        self.lent[slot.0] = false;
        self.released.push(slot);
    }

    /// How many more slots can be acquired.
    pub fn available(&self) -> usize {
        self.max_slots - self.lent.len() + self.released.len()
    }

    /// The number of elements in each slot.
    pub fn slot_len(&self) -> usize {
        self.slot_len
    }

    /// Every slot that was ever acquired, in the order of [`SlotId::index`]. The borrows are
    /// disjoint, so they can go to different threads.
    pub fn slots_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> {
        let slot_len = self.slot_len;
        let used = self.lent.len() * self.stride;
        self.buffer[..used].chunks_exact_mut(self.stride).map(move |slot| &mut slot[..slot_len])
    }
}

impl<T: Pod> Index<SlotId> for Pool<T> {
    type Output = [T];

    #[inline]
    fn index(&self, slot: SlotId) -> &[T] {
        &self.buffer[slot.0 * self.stride..][..self.slot_len]
    }
}

impl<T: Pod> IndexMut<SlotId> for Pool<T> {
    #[inline]
    fn index_mut(&mut self, slot: SlotId) -> &mut [T] {
        &mut self.buffer[slot.0 * self.stride..][..self.slot_len]
    }
}

impl<T: Pod> fmt::Debug for Pool<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("slot_len", &self.slot_len)
            .field("available", &self.available())
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slot_released_last_returns_first_as_it_was_left() {
        let mut pool = Pool::<u32>::new(3, 3).unwrap();
        let [a, b] = [(); 2].map(|()| pool.acquire().unwrap());
        pool[a][2] = 7;
        pool.release(b);
        pool.release(a);
        assert_eq!(pool.available(), 3);
        assert_eq!([pool.acquire(), pool.acquire()], [Some(a), Some(b)]);
        assert_eq!(pool.slots_mut().collect::<Vec<_>>(), [[0, 0, 7], [0, 0, 0]]);
        assert_eq!(
            [pool.acquire().map(SlotId::index), pool.acquire().map(SlotId::index)],
            [Some(2), None]
        );
    }

    #[test]
    fn slots_of_any_element_size_and_length_start_on_cache_lines() {
        for slot_len in [0, 1, 5, 17] {
            let mut pool = Pool::<[u32; 3]>::new(slot_len, 4).unwrap();
            while pool.acquire().is_some() {}
            assert_eq!(pool.slots_mut().len(), 4);
            assert!(pool.slots_mut().all(|s| s.len() == slot_len && s.as_ptr().addr() % 64 == 0));
        }
    }

    #[test]
    fn impossible_sizes_are_errors() {
        assert!(matches!(Pool::<u64>::new(usize::MAX / 2, 3), Err(Error::Overflow)));
        assert!(matches!(
            Pool::<u8>::new(isize::MAX as usize / 4, 2),
            Err(Error::Allocation { .. })
        ));
    }

    #[test]
    #[should_panic = "slot 0 is not lent out"]
    fn a_slot_cannot_be_released_twice() {
        let mut pool = Pool::<u8>::new(1, 1).unwrap();
        let slot = pool.acquire().unwrap();
        pool.release(slot);
        pool.release(slot);
    }
}
