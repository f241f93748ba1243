//! Where margins start, and how the trees' sums become predictions.

use boskage_tensor_core::Kind;
use boskage_tensor_core::table::Names;
use ndarray::{Axis, CowArray, Ix2, aview1};

use super::{Scorer, check_shape};
use crate::{Link, Model, ModelError, Table};

/// The margins before any tree, and what is added after the last. A part that does not count is empty.
pub struct Start<'a> {
    /// Each row's own margins.
    base: Option<CowArray<'a, f32, Ix2>>,
    intercepts: &'a [f32],
    /// Leaves are added in `f32`, so these come last.
    origins: &'a [f64],
}

impl Model {
    /// The table's column of offsets or exposures, if the model has one and the table too.
    pub(crate) fn offset_cells<'t>(&self, table: &'t Table) -> Option<&'t [f32]> {
        let name = self.parts().columns.offset.as_deref()?;
        let wanted = [name].into_iter().chain(self.schema().names());
        let at = Names::new(table.schema().names()).find_all(wanted)[0]?;
        (table.schema().fields()[at].kind == Kind::Number).then(|| table.values(at))
    }
}

impl Scorer<'_> {
    /// Where the margins of these rows start. Their table, if any, may hold the offset.
    pub(crate) fn start<'a>(
        &'a self,
        rows: usize,
        table: Option<&'a Table>,
    ) -> Result<Start<'a>, ModelError> {
        let parts = self.model.parts();
        let (intercepts, origins) = (&parts.intercepts[..], &parts.label_origins[..]);
        let base: CowArray<'a, f32, Ix2> = match (self.base_margins, &parts.columns.offset) {
            (Some(base), _) => base.reborrow().into(),
            (None, None) => return Ok(Start { base: None, intercepts, origins }),
            (None, Some(name)) => {
                let offsets = table.and_then(|table| self.model.offset_cells(table));
                let column = name.clone();
                match (offsets, parts.columns.offset_is_exposure) {
                    (None, false) => return Err(ModelError::NeedsOffset { column }),
                    (None, true) => return Err(ModelError::NeedsExposure { column }),
                    (Some(cells), _) => {
                        let cells = aview1(cells).insert_axis(Axis(1));
                        cells.mapv(|cell| parts.columns.base_margin(cell)).into()
                    }
                }
            }
        };
        check_shape("base margins", [rows, self.model.outputs()], base.dim().into())?;
        match base.iter().position(|margin| !margin.is_finite()) {
            Some(at) if parts.columns.offset_is_exposure => {
                Err(ModelError::Exposure { row: self.first_row + at / base.ncols() })
            }
            Some(at) => Err(ModelError::BaseMargin { row: self.first_row + at / base.ncols() }),
            None if parts.adds_intercept_to_offset => {
                Ok(Start { base: Some(base), intercepts, origins })
            }
            None => Ok(Start { base: Some(base), intercepts: &[], origins: &[] }),
        }
    }
}

impl Start<'_> {
    /// Starts the sums of consecutive rows.
    pub(crate) fn fill(&self, first_row: usize, sums: &mut [f32]) {
        match (&self.base, self.intercepts) {
            (None, [intercept]) => sums.fill(*intercept),
            (None, intercepts) => {
                sums.chunks_mut(intercepts.len()).for_each(|row| row.copy_from_slice(intercepts));
            }
            (Some(base), intercepts) => {
                let rest = base.slice(ndarray::s![first_row.., ..]);
                sums.iter_mut().zip(rest).for_each(|(sum, base)| *sum = *base);
                sums.iter_mut().zip(intercepts.iter().cycle()).for_each(|(sum, own)| *sum += own);
            }
        }
    }

    /// What is still to be added to each output's sum; nothing if it is empty.
    pub(crate) fn origins(&self) -> &[f64] {
        self.origins
    }

    /// Turns whole rows of sums into predictions, in place.
    pub(super) fn finish(&self, link: Link, outputs: usize, sums: &mut [f32]) {
        for (sum, origin) in sums.iter_mut().zip(self.origins().iter().cycle()) {
            *sum = (origin + f64::from(*sum)) as f32;
        }
        link.apply(sums, outputs);
    }

    /// As [`Start::finish`], into `out`. Only predictions that are margins have more digits there.
    pub(super) fn finish_f64(&self, link: Link, outputs: usize, sums: &mut [f32], out: &mut [f64]) {
        let is_margin = matches!(link, Link::Identity | Link::Sorted);
        if !is_margin {
            self.finish(link, outputs, sums);
        }
        out.iter_mut().zip(sums).for_each(|(out, sum)| *out = f64::from(*sum));
        if is_margin {
            out.iter_mut().zip(self.origins().iter().cycle()).for_each(|(out, at)| *out += at);
        }
        if link == Link::Sorted {
            out.chunks_mut(outputs).for_each(|row| row.sort_unstable_by(f64::total_cmp));
        }
    }
}
