//! Gauss-Legendre quadrature on the unit interval.

/// The points and weights of the `count`-point rule, which is exact up to degree `2 * count - 1`.
pub(super) fn gauss_legendre(count: usize) -> Vec<(f32, f32)> {
    let point = |root: usize| {
        // Newton's method converges from this estimate of a root of the Legendre polynomial.
        let mut x = (std::f64::consts::PI * (root as f64 + 0.75) / (count as f64 + 0.5)).cos();
        for _ in 0..8 {
            let (value, slope) = legendre(count, x);
            x -= value / slope;
        }
        let (_, slope) = legendre(count, x);
        (((1.0 - x) / 2.0) as f32, (1.0 / ((1.0 - x * x) * slope * slope)) as f32)
    };
    (0..count).map(point).collect()
}

/// The Legendre polynomial and its derivative, by Bonnet's recursion.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let (mut before, mut value) = (1.0, x);
    for n in (2..=degree).map(|n| n as f64) {
        (before, value) = (value, ((2.0 * n - 1.0) * x * value - (n - 1.0) * before) / n);
    }
    (value, degree as f64 * (x * value - before) / (x * x - 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_integrates_its_highest_power() {
        for count in [1, 2, 3, 4, 9, 40] {
            let power = 2 * count as i32 - 1;
            let terms = gauss_legendre(count).into_iter().map(|(t, w)| w * t.powi(power));
            assert!((terms.sum::<f32>() * (power + 1) as f32 - 1.0).abs() < 1e-5, "{count}");
        }
    }
}
