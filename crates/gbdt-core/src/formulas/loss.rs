//! Gradients and hessians of the losses that look at one row at a time.

/// Expands to the loss formulas, each function with the given attributes.
#[doc(hidden)]
#[macro_export]
macro_rules! loss_formulas {
    ($(#[$function:meta])*) => {
        /// The larger of two numbers.
        $(#[$function])*
        pub fn larger(a: f32, b: f32) -> f32 {
            select(a < b, b, a)
        }

        /// `e^x`, with `x` clamped to ±80 so that the result is a normal number.
        $(#[$function])*
        pub fn exp(x: f32) -> f32 {
            let x = -larger(-larger(x, -80.0f32), -80.0f32);
            let twos = floor(product(x, 1.442_695_1f32) + 0.5f32);
            // ln 2 in two parts; the first has so few bits that its product is exact.
            let rest = x - product(twos, 0.693_359_4f32) + product(twos, 2.121_944_4e-4f32);
            let mut sum = product(rest, 1.984_127e-4f32) + 1.388_888_9e-3f32;
            sum = product(rest, sum) + 8.333_334e-3f32;
            sum = product(rest, sum) + 4.166_666_8e-2f32;
            sum = product(rest, sum) + 0.166_666_67f32;
            sum = product(rest, sum) + 0.5f32;
            sum = product(rest, sum) + 1.0f32;
            sum = product(rest, sum) + 1.0f32;
            // Adding 1.5 * 2^23 + 127 leaves the biased exponent in the low bits.
            product(sum, from_bits(to_bits(twos + 12_583_039.0f32) << 23u32))
        }

        /// The natural logarithm of a positive normal number.
        $(#[$function])*
        #[allow(clippy::approx_constant, reason = "kernels take literals")]
        pub fn ln(x: f32) -> f32 {
            // Splits x into a power of two and a factor between the square roots of 1/2 and 2.
            let shifted = to_bits(x) + 0x004a_fb0du32;
            let twos = (shifted >> 23u32) as f32 - 127.0f32;
            let factor = from_bits((shifted & 0x007f_ffffu32) + 0x3f35_04f3u32);
            let ratio = quotient(factor - 1.0f32, factor + 1.0f32);
            let square = product(ratio, ratio);
            let mut sum = product(square, 0.222_222_22f32) + 0.285_714_3f32;
            sum = product(square, sum) + 0.4f32;
            sum = product(square, sum) + 0.666_666_7f32;
            sum = product(square, sum) + 2.0f32;
            product(ratio, sum) + product(twos, 0.693_147_2f32)
        }

        /// Gradient and hessian of half the squared error.
        $(#[$function])*
        pub fn squared_error(margin: f32, label: f32) -> (f32, f32) {
            (margin - label, 1.0f32)
        }

        /// Gradient and hessian of half the squared error of `ln(1 + y)`.
        $(#[$function])*
        pub fn squared_log_error(margin: f32, label: f32) -> (f32, f32) {
            let grown = larger(margin + 1.0f32, 1e-6f32);
            let gap = ln(grown) - ln(label + 1.0f32);
            let hess = quotient(1.0f32 - gap, product(grown, grown));
            (quotient(gap, grown), larger(hess, 1e-6f32))
        }

        /// Gradient and hessian of the pseudo-Huber loss.
        $(#[$function])*
        pub fn pseudo_huber(margin: f32, label: f32, slope: f32) -> (f32, f32) {
            let gap = margin - label;
            let ratio = quotient(gap, slope);
            let square = 1.0f32 + product(ratio, ratio);
            let length = root(square);
            (quotient(gap, length), larger(quotient(1.0f32, product(square, length)), 1e-16f32))
        }

        /// Gradient of the pinball loss, and a unit hessian.
        $(#[$function])*
        pub fn quantile(margin: f32, label: f32, alpha: f32) -> (f32, f32) {
            // A row on its label pulls neither way; else labels tied at the quantile hide the rest.
            (select(margin > label, 1.0f32 - alpha, select(margin < label, -alpha, 0.0f32)), 1.0f32)
        }

        /// Gradient and hessian of the logistic loss.
        $(#[$function])*
        pub fn logistic(margin: f32, label: f32) -> (f32, f32) {
            let chance = quotient(1.0f32, 1.0f32 + exp(-margin));
            (chance - label, larger(product(chance, 1.0f32 - chance), 1e-16f32))
        }

        /// Gradient of the hinge loss, and a unit hessian for rows inside the margin.
        $(#[$function])*
        pub fn hinge(margin: f32, label: f32) -> (f32, f32) {
            let sign = label + label - 1.0f32;
            let inside = margin * sign < 1.0f32;
            (select(inside, -sign, 0.0f32), select(inside, 1.0f32, 0.0f32))
        }

        /// Gradient and hessian of the Poisson loss; `caution` inflates the hessian by its `exp`.
        $(#[$function])*
        pub fn poisson(margin: f32, label: f32, caution: f32) -> (f32, f32) {
            (exp(margin) - label, exp(margin + caution))
        }

        /// Gradient and hessian of the Tweedie loss, which is the gamma loss at power 2.
        $(#[$function])*
        pub fn tweedie(margin: f32, label: f32, power: f32) -> (f32, f32) {
            let observed = product(label, exp(product(1.0f32 - power, margin)));
            let expected = exp(product(2.0f32 - power, margin));
            let hess = product(power - 1.0f32, observed) + product(2.0f32 - power, expected);
            (expected - observed, hess)
        }

        /// Gradient and hessian of the softmax loss for one class. `top` is the row's largest
        /// margin, and `total` adds `exp(margin - top)` over the classes in ascending order.
        $(#[$function])*
        pub fn softmax(margin: f32, is_label: bool, top: f32, total: f32) -> (f32, f32) {
            let chance = quotient(exp(margin - top), total);
            let hess = product(chance + chance, 1.0f32 - chance);
            (chance - select(is_label, 1.0f32, 0.0f32), larger(hess, 1e-16f32))
        }
    };
}
