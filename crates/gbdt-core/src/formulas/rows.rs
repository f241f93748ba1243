//! How a row enters a tree: whether it is sampled, and its quantization to integer units.

/// Expands to the row formulas, each function with the given attributes. Needs the loss formulas.
#[doc(hidden)]
#[macro_export]
macro_rules! row_formulas {
    ($(#[$function:meta])*) => {
        /// A gradient in units, once truncated to an integer. `scale` is a power of two.
        $(#[$function])*
        pub fn grad_units(grad: f32, scale: f32) -> f32 {
            // Adding a half with the sign of `grad` makes truncation round to the nearest.
            grad * scale + from_bits(to_bits(grad) & 0x8000_0000u32 | 0x3f00_0000u32)
        }

        /// A hessian in units, once truncated. A positive one keeps at least one unit.
        $(#[$function])*
        pub fn hess_units(hess: f32, scale: f32) -> f32 {
            select(hess > 0.0f32, larger(hess * scale + 0.5f32, 1.0f32), 0.0f32)
        }

        /// Uniform in `[0, 1)`, from a tree's key and the low 32 bits of a global row number.
        $(#[$function])*
        pub fn row_draw(key: u32, row: u32) -> f32 {
            // The finaliser of MurmurHash3, then 23 of its bits as a mantissa.
            let mut bits = wrapping_product(row, 0x9e37_79b1u32) ^ key;
            bits = wrapping_product(bits ^ (bits >> 16u32), 0x85eb_ca6bu32);
            bits = wrapping_product(bits ^ (bits >> 13u32), 0xc2b2_ae35u32);
            from_bits((bits ^ (bits >> 16u32)) >> 9u32 | 0x3f80_0000u32) - 1.0f32
        }

        /// How much a row matters to gradient-based sampling.
        $(#[$function])*
        pub fn row_importance(grad: f32, hess: f32, hess_factor: f32) -> f32 {
            larger(larger(grad, -grad), product(hess, hess_factor))
        }

        /// The chance that gradient-based sampling keeps a row.
        $(#[$function])*
        pub fn keep_chance(grad: f32, hess: f32, hess_factor: f32, threshold: f32) -> f32 {
            let importance = row_importance(grad, hess, hess_factor);
            select(importance < threshold, quotient(importance, threshold), 1.0f32)
        }
    };
}
