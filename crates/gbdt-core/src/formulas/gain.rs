//! Leaf weights and split scores.

/// Expands to the weight and score formulas: attributes for functions, `;`, then for structs.
#[doc(hidden)]
#[macro_export]
macro_rules! gain_formulas {
    ($(#[$function:meta])*; $(#[$structure:meta])*) => {
        /// The regularisation and bounds of the weights of one node's children, in the units of its tree.
        $(#[$structure])*
        pub struct Penalty {
            /// Added to every hessian sum.
            pub lambda: f64,
            /// Taken off the magnitude of every gradient sum.
            pub alpha: f64,
            /// The least hessian sum of a child; at least 1.
            pub min_hess: f64,
            /// The least weight, from `max_delta_step` and monotone constraints.
            pub lower: f64,
            /// The greatest weight.
            pub upper: f64,
        }

        $(#[$function])*
        fn bounded(value: f64, lower: f64, upper: f64) -> f64 {
            let raised = select(value < lower, lower, value);
            select(raised > upper, upper, raised)
        }

        /// The best value of a leaf with these sums, before the learning rate: XGBoost's `CalcWeight`.
        $(#[$function])*
        pub fn leaf_weight(grad: f64, hess: f64, penalty: &Penalty) -> f64 {
            // The L1 soft threshold of the negative gradient.
            let shrunk = bounded(grad, -penalty.alpha, penalty.alpha) - grad;
            let weight = bounded(shrunk / (hess + penalty.lambda), penalty.lower, penalty.upper);
            select(hess < penalty.min_hess, 0.0f64, weight)
        }

        /// Twice the fall in penalised loss when a leaf with these sums takes `weight`: XGBoost's
        /// `CalcGainGivenWeight`.
        $(#[$function])*
        pub fn leaf_score(grad: f64, hess: f64, weight: f64, penalty: &Penalty) -> f64 {
            let slope = grad + select(weight < 0.0f64, -penalty.alpha, penalty.alpha);
            wide_product(-weight, slope + slope + wide_product(hess + penalty.lambda, weight))
        }

        /// The children's scores added up, or a huge negative number if the split is not allowed.
        /// `direction` is the feature's monotone constraint: 1, 0 or -1.
        $(#[$function])*
        pub fn split_score(
            left_grad: f64,
            left_hess: f64,
            right_grad: f64,
            right_hess: f64,
            direction: f64,
            penalty: &Penalty,
        ) -> f64 {
            let left = leaf_weight(left_grad, left_hess, penalty);
            let right = leaf_weight(right_grad, right_hess, penalty);
            let score = leaf_score(left_grad, left_hess, left, penalty)
                + leaf_score(right_grad, right_hess, right, penalty);
            let allowed = left_hess >= penalty.min_hess
                && right_hess >= penalty.min_hess
                && (right - left) * direction >= 0.0f64;
            select(allowed, score, -1e300f64)
        }

        /// Orders categories for a partition split: ascending keys are ascending weights.
        /// `smoothing` draws the weights of rare categories towards zero.
        $(#[$function])*
        pub fn category_key(grad: f64, hess: f64, smoothing: f64, penalty: &Penalty) -> u32 {
            let weight = leaf_weight(grad, hess + smoothing, penalty);
            let bits = to_bits(select(hess < penalty.min_hess, 0.0f64, weight) as f32);
            let magnitude = bits & 0x7fff_ffffu32;
            select(bits == magnitude, 0x8000_0000u32 + magnitude, 0x8000_0000u32 - magnitude)
        }
    };
}
