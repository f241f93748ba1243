//! Gradients and hessians of the losses that look at one row at a time.

/// Expands to the loss formulas, each function with the given attributes.
#[doc(hidden)]
#[macro_export]
macro_rules! loss_formulas {
    ($(#[$function:meta])*) => {
        /// Gradient and hessian of half the squared error.
        $(#[$function])*
        pub fn squared_error(margin: f32, label: f32) -> (f32, f32) {
            (margin - label, 1.0f32)
        }

        /// Gradient and hessian of half the squared error of `ln(1 + y)`.
        $(#[$function])*
        pub fn squared_log_error(margin: f32, label: f32) -> (f32, f32) {
            let shifted = larger(margin + 1.0f32, 1e-6f32);
            let residual = ln(shifted) - ln(label + 1.0f32);
            let hess = quotient(1.0f32 - residual, product(shifted, shifted));
            (quotient(residual, shifted), larger(hess, 1e-6f32))
        }

        /// Gradient and hessian of the pseudo-Huber loss.
        $(#[$function])*
        pub fn pseudo_huber(margin: f32, label: f32, slope: f32) -> (f32, f32) {
            let residual = margin - label;
            let ratio = quotient(residual, slope);
            let square = 1.0f32 + product(ratio, ratio);
            let length = root(square);
            (quotient(residual, length), larger(quotient(1.0f32, product(square, length)), 1e-16f32))
        }

        /// [`squared_log_error`] with the Gauss-Newton hessian, which has no floor for large labels to
        /// fall under. It is raised where a step would take the margin below -1.
        $(#[$function])*
        pub fn scale_free_log_error(margin: f32, label: f32) -> (f32, f32) {
            // Near -1 and below it the logarithm goes on as a straight line, which leads a row back.
            let least = product(0.25f32, select(label < 0.0f32, label + 1.0f32, 1.0f32));
            let shifted = larger(margin + 1.0f32, least);
            let log = ln(shifted) + quotient(margin + 1.0f32 - shifted, shifted);
            // Adding 1 rounds a tiny label away, so a small residual comes from its series.
            let excess = quotient(margin - label, label + 1.0f32);
            let series = excess - product(0.5f32, product(excess, excess));
            let is_small = larger(excess, -excess) < 1e-3f32;
            let residual = select(is_small, series, log - ln(label + 1.0f32));
            let hess = quotient(quotient(larger(residual, 1.0f32), shifted), shifted);
            (quotient(residual, shifted), hess)
        }

        /// [`pseudo_huber`] with the weight of iteratively reweighted least squares as its hessian.
        /// The true one vanishes far from the label, where Newton's method stalls or overshoots.
        $(#[$function])*
        pub fn scale_free_huber(margin: f32, label: f32, slope: f32) -> (f32, f32) {
            let residual = margin - label;
            let ratio = quotient(larger(residual, -residual), slope);
            // The square of a large ratio would overflow, and the 1 is lost beside it anyway.
            let length = select(ratio > 1e4f32, ratio, root(1.0f32 + product(ratio, ratio)));
            (quotient(residual, length), quotient(1.0f32, length))
        }

        /// Gradient of the pinball loss, and a unit hessian.
        $(#[$function])*
        pub fn quantile(margin: f32, label: f32, alpha: f32) -> (f32, f32) {
            // A row on its label has no gradient, or labels tied at the quantile would swamp the rest.
            (select(margin > label, 1.0f32 - alpha, select(margin < label, -alpha, 0.0f32)), 1.0f32)
        }

        /// Gradient and hessian of the logistic loss.
        $(#[$function])*
        pub fn logistic(margin: f32, label: f32) -> (f32, f32) {
            let probability = quotient(1.0f32, 1.0f32 + exp(-margin));
            (probability - label, larger(product(probability, 1.0f32 - probability), 1e-16f32))
        }

        /// Gradient of the hinge loss, and a unit hessian for rows inside the margin.
        $(#[$function])*
        pub fn hinge(margin: f32, label: f32) -> (f32, f32) {
            let sign = label + label - 1.0f32;
            let inside = margin * sign < 1.0f32;
            (select(inside, -sign, 0.0f32), select(inside, 1.0f32, 0.0f32))
        }

        /// Gradient and hessian of the Poisson loss; `max_delta_step` inflates the hessian by its `exp`.
        $(#[$function])*
        pub fn poisson(margin: f32, label: f32, max_delta_step: f32) -> (f32, f32) {
            (exp(margin) - label, exp(margin + max_delta_step))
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
            let probability = quotient(exp(margin - top), total);
            let hess = product(probability + probability, 1.0f32 - probability);
            (probability - select(is_label, 1.0f32, 0.0f32), larger(hess, 1e-16f32))
        }
    };
}
