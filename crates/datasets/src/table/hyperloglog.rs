//! Estimates how many distinct hashes there are, in fixed memory, to about 1%.
//!
//! This is HyperLogLog (Flajolet, Fusy, Gandouet and Meunier, 2007) without its correction for
//! small counts, so it holds from five times the number of registers on.

const INDEX_BITS: u32 = 14;

#[derive(Clone, Debug)]
pub struct HyperLogLog {
    /// For each share of the hashes, the longest run of low zero bits seen, plus one.
    registers: Vec<u8>,
}

impl HyperLogLog {
    pub fn new() -> Self {
        Self { registers: vec![0; 1 << INDEX_BITS] }
    }

    #[inline]
    pub fn add(&mut self, hash: u64) {
        let register = &mut self.registers[hash as usize % (1 << INDEX_BITS)];
        *register = (*register).max((hash >> INDEX_BITS).trailing_zeros() as u8 + 1);
    }

    pub fn estimate(&self) -> usize {
        let count = self.registers.len() as f64;
        let half_to_the = |run: u8| f64::from_bits((1023 - u64::from(run)) << 52);
        let sum: f64 = self.registers.iter().copied().map(half_to_the).sum();
        (0.7213 * count * count / sum) as usize
    }
}
