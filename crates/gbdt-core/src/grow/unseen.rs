//! Where a split sends the values that none of its node's rows had.
//!
//! Such values do not affect the gain, so the search leaves them on an arbitrary side. That is as
//! likely as not the few extreme rows which the split sets apart, and tree after tree it adds up to
//! an extreme prediction. Here they go with the bulk: the child with the larger hessian sum.
//!
//! For squared error that is the child with more rows. For other losses it is the child whose Newton
//! step is nearer to its parent's, since the two steps, weighted by hessian, average to that one.

use crate::device::{Bin, BinRule, Candidate, Sum};
use crate::model::Side;

/// Changes `candidate`, whose node's rows sum to `total`, so that it divides them as before but
/// sends other values with the bulk. The children may change places.
pub(super) fn send_unseen_with_bulk(candidate: &mut Candidate, total: Sum) {
    let Candidate { split, left, has_missing, has_category, .. } = candidate;
    let right = total - *left;
    let bulk = if right.hess > left.hess { Side::Right } else { Side::Left };
    match &mut split.rule {
        BinRule::AtMost { .. } if *has_missing => {}
        BinRule::AtMost { missing, .. } => *missing = bulk,
        BinRule::OneOf(listed) => {
            let is_seen = |bin: &Bin| has_category[usize::from(*bin) - 1];
            let is_listed = |bin: &Bin| listed.binary_search(bin).is_ok();
            let bins = 1..=has_category.len() as Bin;
            // Listed categories go right. Missing values and new categories always go left.
            *listed = match bulk {
                Side::Left => listed.iter().copied().filter(is_seen).collect(),
                Side::Right if *has_missing => {
                    bins.filter(|bin| is_listed(bin) || !is_seen(bin)).collect()
                }
                Side::Right => {
                    *left = right;
                    bins.filter(|bin| is_seen(bin) && !is_listed(bin)).collect()
                }
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::BinSplit;

    /// The rule and the left hessian of a node of hessian 10 that saw categories 1, 3 and 4 of 5.
    fn changed(rule: BinRule, left_hess: i64, has_missing: bool) -> (BinRule, i64) {
        let mut candidate = Candidate {
            score: 1.0,
            split: BinSplit { feature: 0, rule },
            left: Sum { grad: 1, hess: left_hess },
            has_missing,
            has_category: vec![true, false, true, true, false],
        };
        send_unseen_with_bulk(&mut candidate, Sum { grad: 0, hess: 10 });
        (candidate.split.rule, candidate.left.hess)
    }

    #[test]
    fn a_missing_number_goes_with_the_bulk_unless_its_side_was_learnt() {
        let rule = |missing| BinRule::AtMost { bin: 2, missing };
        assert_eq!(changed(rule(Side::Right), 9, false), (rule(Side::Left), 9));
        assert_eq!(changed(rule(Side::Right), 1, false), (rule(Side::Right), 1));
        assert_eq!(changed(rule(Side::Right), 9, true), (rule(Side::Right), 9));
    }

    #[test]
    fn categories_that_the_node_lacks_go_with_the_bulk() {
        let rule = |bins: &[Bin]| BinRule::OneOf(bins.to_vec());
        assert_eq!(changed(rule(&[1, 2, 3]), 9, false), (rule(&[1, 3]), 9));
        assert_eq!(changed(rule(&[1, 2, 3]), 1, false), (rule(&[4]), 9));
        assert_eq!(changed(rule(&[1, 2, 3]), 1, true), (rule(&[1, 2, 3, 5]), 1));
    }
}
