//! The arithmetic in which a product's reference is summed. It is wider than the product's own.

pub trait Sum: Copy + Default + From<f64> + Send + Sync + 'static {
    /// `self + a * b`.
    fn add_product(self, a: f64, b: Self) -> Self;

    fn rounded(self) -> f64;
}

impl Sum for f64 {
    #[inline(always)]
    fn add_product(self, a: f64, b: Self) -> Self {
        self + a * b
    }

    fn rounded(self) -> f64 {
        self
    }
}

/// A sum in f64 beside the total of its rounding errors, which is as good as twice the precision
/// (Ogita, Rump and Oishi's Dot2). Infinities and NaNs come out as they do in f64.
#[derive(Clone, Copy, Default)]
pub struct Compensated {
    plain: f64,
    error: f64,
}

impl From<f64> for Compensated {
    #[inline(always)]
    fn from(plain: f64) -> Self {
        Self { plain, error: 0.0 }
    }
}

impl Sum for Compensated {
    #[inline(always)]
    fn add_product(self, a: f64, b: Self) -> Self {
        let product = a * b.plain;
        let plain = self.plain + product;
        let added = plain - self.plain;
        let of_sum = (self.plain - (plain - added)) + (product - added);
        let of_product = a.mul_add(b.plain, -product);
        Self { plain, error: self.error + (of_sum + a.mul_add(b.error, of_product)) }
    }

    fn rounded(self) -> f64 {
        if self.plain.is_finite() { self.plain + self.error } else { self.plain }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_f64_rounds_away_is_kept() {
        let near_one = 1.0 + f64::EPSILON;
        let sum =
            Compensated::from(1e30).add_product(3.0, 1.0.into()).add_product(-1e30, 1.0.into());
        assert_eq!(sum.rounded(), 3.0);
        let square =
            Compensated::from(-1.0 - 2.0 * f64::EPSILON).add_product(near_one, near_one.into());
        assert_eq!(square.rounded(), f64::EPSILON * f64::EPSILON);
        assert_eq!(square.add_product(f64::INFINITY, 1.0.into()).rounded(), f64::INFINITY);
    }
}
