//! The subtraction trick: which histograms to build from rows, and which to get as their parent's
//! less their sibling's.

use super::{Expansion, NodeId, Search, Sum};
use crate::model::Side;

/// One histogram to add up from a node's rows. `Handle` is a device's handle on a stored histogram.
#[derive(Debug)]
pub struct Build<'a, Handle> {
    /// The node whose rows are added.
    pub node: NodeId,
    /// Their sum over all ranks.
    pub total: Sum,
    /// The node's search, unless it is built only for its sibling's sake.
    pub search: Option<&'a Search>,
    /// The sibling, its search, and the parent's histogram, which subtraction turns into its own.
    pub sibling: Option<(NodeId, &'a Search, Handle)>,
}

/// The builds that answer `expansion`.
///
/// `cheaper` must be the same on every rank, or they would add unrelated histograms together.
/// `parent` is taken if a build uses it.
pub fn plan_builds<'a, Handle>(
    expansion: &'a Expansion,
    cheaper: Side,
    parent: &mut Option<Handle>,
) -> impl Iterator<Item = Build<'a, Handle>> + use<'a, Handle> {
    let child = |side: usize| Build {
        node: expansion.left + side,
        total: expansion.totals[side],
        search: expansion.searches[side].as_ref(),
        sibling: None,
    };
    let built = usize::from(cheaper == Side::Right);
    let mut cheap = child(built);
    let costly = child(1 - built);
    cheap.sibling = costly.search.and_then(|search| Some((costly.node, search, parent.take()?)));
    let costly = cheap.sibling.is_none().then_some(costly);
    let wanted = |build: &Build<'a, Handle>| build.search.is_some() || build.sibling.is_some();
    [cheap].into_iter().chain(costly).filter(wanted)
}
