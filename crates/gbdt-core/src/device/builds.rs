//! Which histograms to add up from rows, and which to get by subtraction.

use super::{Expansion, NodeId, Search, Sum};
use crate::model::Side;

/// One histogram to add up from a node's rows. `Kept` is a device's handle on a stored histogram.
#[derive(Debug)]
pub struct Build<'a, Kept> {
    /// The node whose rows are added.
    pub node: NodeId,
    /// Their sum over all ranks.
    pub total: Sum,
    /// The node's search, unless it is built only for its sibling's sake.
    pub search: Option<&'a Search>,
    /// The sibling, its search, and the parent's histogram, which subtraction turns into its own.
    pub sibling: Option<(NodeId, &'a Search, Kept)>,
}

/// The builds that answer `expansion`.
///
/// `cheaper` must be the same on every rank, or they would add unrelated histograms together.
/// `parent` is taken if a build uses it.
pub fn plan_builds<'a, Kept>(
    expansion: &'a Expansion,
    cheaper: Side,
    parent: &mut Option<Kept>,
) -> impl Iterator<Item = Build<'a, Kept>> + use<'a, Kept> {
    let child = |side: usize| Build {
        node: expansion.left + side,
        total: expansion.totals[side],
        search: expansion.searches[side].as_ref(),
        sibling: None,
    };
    let built = usize::from(cheaper == Side::Right);
    let (mut cheap, dear) = (child(built), child(1 - built));
    cheap.sibling = dear.search.and_then(|search| Some((dear.node, search, parent.take()?)));
    let dear = cheap.sibling.is_none().then_some(dear);
    let wanted = |build: &Build<'a, Kept>| build.search.is_some() || build.sibling.is_some();
    [cheap].into_iter().chain(dear).filter(wanted)
}
