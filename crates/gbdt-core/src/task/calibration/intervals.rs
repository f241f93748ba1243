//! Fits a model's [`Intervals`] to its held-out residuals.
//!
//! The spread is a small gamma regression of the residuals' sizes. It is cross-fitted, so that each
//! residual is divided by a spread that never saw it, as a new row's will be.

use boskage_tensor_core::Kind;
use ndarray::{Array2, Axis};

use super::{FoldMargins, HeldOutRows, MOST_ROWS};
use crate::model::{Intervals, Link, ResidualBand, Tree};
use crate::task::Task;
use crate::{Dataset, Error, Model, Objective, Params, Trainer};

/// With fewer held-out rows, a 90% interval would have no ends.
const FEWEST_ROWS: usize = 19;
/// With fewer than this, every row gets the same spread.
const FEWEST_FOR_SPREAD: usize = 100;
const FOLDS: usize = 3;
const ROUNDS: usize = 40;
/// The spread sees the predictions, and this many of the inputs with the most gain.
const MOST_INPUTS: usize = 16;
const MOST_CATEGORIES: usize = 32;
/// Added to each relative residual size, because the gamma loss refuses zeros.
const LEAST_SIZE: f64 = 0.02;
/// A band has this many rows at least, which leaves 30 in each tail of a 90% interval.
const BAND_ROWS: usize = 600;
const MOST_BANDS: usize = 8;
/// If this share of a band's labels lie on a bound, as rare counts do on 0, its intervals reach it.
const PINNING_SHARE: f64 = 0.25;
/// The order statistics that a band keeps. The usual levels fall exactly on them.
const MOST_RESIDUALS: usize = 399;

pub(super) fn calibrate(
    model: &Model,
    held_out: &HeldOutRows<'_>,
    is_forecast: bool,
    seed: u64,
) -> Result<Option<Intervals>, Error> {
    let parts = model.parts();
    let source = held_out.source;
    if !parts.predicts_one_amount() || source.dataset.targets().labels().ncols() > 1 {
        return Ok(None);
    }
    let pooled =
        FoldMargins::pooled(&held_out.folds, super::record::rows_that_fit(model, MOST_ROWS));
    let count = pooled.rows.len();
    if count < FEWEST_ROWS {
        return Ok(None);
    }
    let rows = source.in_memory(&pooled.rows)?;
    let inputs = inputs(model);
    let encoded = model.encode(rows.dataset.features(), &inputs)?;
    let mut features = Array2::zeros((count, Intervals::OWN_FEATURES + inputs.len()));
    let mut centres = Vec::new();
    for (row, mut values) in features.outer_iter_mut().enumerate() {
        let predictions = predictions(parts.link, pooled.margins.row(row).to_vec());
        let (centre, own) = Intervals::centre(parts, &predictions);
        let all = own.into_iter().chain(encoded.column(row).into_iter().copied());
        values.iter_mut().zip(all).for_each(|(value, own)| *value = own);
        centres.push(centre);
    }
    let labels = Vec::from_iter((0..count).map(|row| rows.dataset.targets().exact_label(row, 0)));
    let is_scaled = parts.link == Link::Exp && source.dataset.targets().base_margins().is_some();
    let growth_from = is_scaled.then(|| high_prediction(centres.clone())).filter(|&at| at > 0.0);
    let residual =
        |(y, &centre): (&f64, &f64)| (y - centre) / Intervals::growth(growth_from, centre);
    let mut residuals = Vec::from_iter(labels.iter().zip(&centres).map(residual));
    if !residuals.iter().all(|residual| (*residual as f32).is_finite()) {
        return Ok(None);
    }

    let fields = model.schema().fields();
    let coded = (0..inputs.len()).filter(|&at| fields[inputs[at] as usize].kind.is_categorical());
    let coded = Vec::from_iter(coded.map(|at| Intervals::OWN_FEATURES + at));
    let spread = fit_spread(&features, &coded, &folds(&rows), &mut residuals, seed)?;
    let bounds = bounds(source, &labels)?;
    let mut bands = bands(&centres, &residuals, |row| bounds.map(|bound| labels[row] == bound));
    if is_forecast {
        bands.iter_mut().for_each(|band| widen_by_mirroring(&mut band.residuals));
    }
    let are_whole = labels.iter().all(|label| label.fract() == 0.0);
    let is_finite = bands.iter().flat_map(|band| &band.residuals).all(|own| own.is_finite());
    Ok(is_finite.then_some(Intervals { inputs, spread, growth_from, bands, bounds, are_whole }))
}

/// The 95th percentile, above which too few rows lie to learn a spread from.
fn high_prediction(mut centres: Vec<f64>) -> f64 {
    let at = centres.len() * 19 / 20;
    *centres.select_nth_unstable_by(at, f64::total_cmp).1
}

/// What a model predicts from one row's margins, with the digits that it keeps in `f64`.
pub(super) fn predictions(link: Link, mut margins: Vec<f64>) -> Vec<f64> {
    if matches!(link, Link::Identity | Link::Sorted) {
        margins.sort_unstable_by(f64::total_cmp);
        return margins;
    }
    let mut values = Vec::from_iter(margins.iter().map(|&margin| margin as f32));
    link.apply(&mut values, margins.len());
    values.into_iter().map(f64::from).collect()
}

/// The inputs of the spread. New dates lie beyond the known ones, and many categories would
/// overfit.
fn inputs(model: &Model) -> Vec<u32> {
    let is_suitable = |&input: &u32| match &model.schema().fields()[input as usize].kind {
        Kind::Number => true,
        Kind::Category(levels) => (1..=MOST_CATEGORIES).contains(&levels.len()),
        Kind::Code | Kind::Timestamp { .. } => false,
    };
    super::record::inputs_by_gain(model).into_iter().filter(is_suitable).take(MOST_INPUTS).collect()
}

/// Each row's fold. Rows of one group or time have correlated errors, so they go in blocks.
fn folds(rows: &Task<'_>) -> Vec<usize> {
    const STRETCHES: usize = 4 * FOLDS;
    let count = rows.rows();
    let mut order = Vec::from_iter(0..count);
    if let Some(times) = rows.times() {
        order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    }
    let is_dependent = rows.times().is_some() || rows.dataset.targets().groups().is_some();
    let mut folds = vec![0; count];
    for (place, row) in order.into_iter().enumerate() {
        folds[row] = if is_dependent { place * STRETCHES / count } else { place } % FOLDS;
    }
    folds
}

/// Fits the spread in each fold, divides each residual by the spread that did not see it, and
/// returns the trees of the folds' mean.
fn fit_spread(
    features: &Array2<f32>,
    coded: &[usize],
    folds: &[usize],
    residuals: &mut [f64],
    seed: u64,
) -> Result<Vec<Tree>, Error> {
    let mean =
        residuals.iter().map(|residual| residual.abs()).sum::<f64>() / residuals.len() as f64;
    if residuals.len() < FEWEST_FOR_SPREAD || mean == 0.0 {
        return Ok(Vec::new());
    }
    let sizes = Vec::from_iter(residuals.iter().map(|own| (own.abs() / mean + LEAST_SIZE) as f32));
    let params = Params::xgboost().objective(Objective::Gamma).base_score(1.0).learning_rate(0.1);
    let params = params.set_all([
        ("grow_policy", "lossguide"),
        ("max_leaves", "6"),
        ("min_child_weight", "10"),
        // A leaf whose sizes are far below the mean has next to no curvature.
        ("max_delta_step", "2"),
        ("max_bin", "64"),
    ])?;
    let params = params.set("seed", seed)?.build()?.on_threads(1);

    let mut trees = Vec::new();
    for fold in 0..FOLDS {
        let (own, others): (Vec<_>, Vec<_>) = (0..folds.len()).partition(|&row| folds[row] == fold);
        let (rows, labels) =
            (features.select(Axis(0), &others), others.iter().map(|&at| sizes[at]));
        let rows = Dataset::new(&rows, Vec::from_iter(labels)).categorical(coded);
        let model = Trainer::new(&params).fit(&rows, ROUNDS)?.model;
        let spreads = model.predict(features.select(Axis(0), &own))?;
        own.iter().zip(&spreads).for_each(|(&row, &spread)| residuals[row] /= f64::from(spread));
        trees.extend(model.into_parts().rounds.into_iter().flatten());
    }
    trees.iter_mut().flat_map(|tree| &mut tree.nodes).for_each(|node| node.value /= FOLDS as f32);
    Ok(trees)
}

fn bands(
    centres: &[f64],
    residuals: &[f64],
    is_on_bound: impl Fn(usize) -> [bool; 2],
) -> Vec<ResidualBand> {
    let mut order = Vec::from_iter(0..centres.len());
    order.sort_by(|&a, &b| centres[a].total_cmp(&centres[b]));
    let size = order.len() / (order.len() / BAND_ROWS).clamp(1, MOST_BANDS);
    let mut bands = Vec::new();
    let mut rest = &order[..];
    while !rest.is_empty() {
        // Rows of one prediction share a band, and a remainder joins the last one.
        let last = centres[rest[size.min(rest.len()) - 1]];
        let end = rest.partition_point(|&row| centres[row] <= last);
        let end = if rest.len() - end < size.min(BAND_ROWS) { rest.len() } else { end };
        let rows = rest.split_off(..end).expect("the band is among the rest");
        let mut sorted = Vec::from_iter(rows.iter().map(|&row| residuals[row] as f32));
        sorted.sort_unstable_by(f32::total_cmp);
        let on_bound = |side: usize| rows.iter().filter(|&&row| is_on_bound(row)[side]).count();
        let pinned = [0, 1].map(|side| on_bound(side) as f64 >= PINNING_SHARE * rows.len() as f64);
        bands.push(ResidualBand { from: centres[rows[0]], residuals: thinned(sorted), pinned });
    }
    bands
}

/// Forecasts that ran high in the held-out period may as well run low in the next. So each tail
/// reaches at least as far as it would if every residual also had the opposite sign.
fn widen_by_mirroring(sorted: &mut [f32]) {
    let mut sizes = Vec::from_iter(sorted.iter().map(|residual| residual.abs()));
    sizes.sort_unstable_by(|a, b| b.total_cmp(a));
    let last = sorted.len() - 1;
    for at in 0..sorted.len() / 2 {
        sorted[at] = sorted[at].min(-sizes[2 * at + 1]);
        sorted[last - at] = sorted[last - at].max(sizes[2 * at + 1]);
    }
}

/// Evenly spaced order statistics, each rounded towards its own tail.
fn thinned(sorted: Vec<f32>) -> Vec<f32> {
    let count = sorted.len();
    if count <= MOST_RESIDUALS {
        return sorted;
    }
    let rank = |from_end: usize| from_end * (count + 1) / (MOST_RESIDUALS + 1);
    let at = |kept: usize| match kept <= MOST_RESIDUALS / 2 {
        true => sorted[rank(kept) - 1],
        false => sorted[count - rank(MOST_RESIDUALS + 1 - kept)],
    };
    (1..=MOST_RESIDUALS).map(at).collect()
}

/// An extreme that many held-out labels share is a limit of the scale, and so is 0 below labels that
/// are never negative.
fn bounds(source: &Task<'_>, labels: &[f64]) -> Result<[f64; 2], Error> {
    const FEWEST_AT_A_LIMIT: usize = 5;
    let all = (0..source.own_rows()).map(|row| source.dataset.targets().exact_label(row, 0));
    let [least, most] = source.ranks.extremes(all)?;
    let is_limit = |extreme: f64| {
        let at_it = labels.iter().filter(|&&label| label == extreme).count();
        at_it >= FEWEST_AT_A_LIMIT.max(labels.len() / 100)
    };
    let floor = if least >= 0.0 { 0.0 } else { f64::NEG_INFINITY };
    let ceiling = if is_limit(most) { most } else { f64::INFINITY };
    Ok([if is_limit(least) { least } else { floor }, ceiling])
}
