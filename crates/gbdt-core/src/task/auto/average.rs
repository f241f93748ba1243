//! Ensemble selection: the members, their weights, and how they become one model.
//!
//! The members share their intercepts, so the weighted mean of their margins is all their trees
//! with scaled leaves.

use ndarray::Array2;

use super::trial::Trial;
use super::validator::Validator;
use crate::task::{Effort, TaskError};
use crate::{Error, Model};

/// This many of the best trials start with a vote each, if their loss is within [`NEARLY_BEST`] of
/// the least. Few held-out rows would otherwise give a lucky one all the weight.
const FIRST_MEMBERS: usize = 3;
const NEARLY_BEST: f64 = 0.05;

/// A trial with its margins for this rank's held-out rows of each fold.
pub(super) struct Candidate {
    pub(super) trial: Trial,
    pub(super) margins: Vec<Array2<f32>>,
}

/// The weights that held-out rows give some candidates.
pub(super) struct Weights {
    /// Each member's position among the candidates and its weight, the heaviest first.
    pub(super) members: Vec<(usize, f64)>,
    pub(super) loss: f64,
}

/// Forward selection with replacement (Caruana et al., 2004), among the candidates at `among`.
/// Each vote goes to the one that then lowers the average's loss most.
pub(super) fn weigh(
    validator: &Validator<'_>,
    candidates: &[Candidate],
    mut among: Vec<usize>,
) -> Result<Weights, TaskError> {
    let (all_votes, most_members) =
        if validator.budget.effort == Effort::High { (24, 10) } else { (12, 5) };
    let loss_of = |at: usize| candidates[at].trial.loss;
    among.sort_by(|&a, &b| loss_of(a).total_cmp(&loss_of(b)));
    let least = loss_of(among[0]);
    let is_nearly_best = |&at: &usize| loss_of(at) <= least + NEARLY_BEST * least.abs();
    let first = Vec::from_iter(among.iter().copied().take(FIRST_MEMBERS).filter(is_nearly_best));

    let zeros = |margins: &Array2<f32>| Array2::zeros(margins.dim());
    let mut mean = Vec::from_iter(candidates[among[0]].margins.iter().map(zeros));
    let (mut votes, mut loss) = (Vec::<(usize, usize)>::new(), least);
    for vote in 0..all_votes {
        let share = 1.0 / (vote + 1) as f32;
        let with = |at: usize| {
            let folds = mean.iter().zip(&candidates[at].margins);
            Vec::from_iter(folds.map(|(mean, own)| mean * (1.0 - share) + own * share))
        };
        let open = match first.get(vote) {
            Some(&at) => vec![at],
            None if votes.len() < most_members => among.clone(),
            None => votes.iter().map(|&(at, _)| at).collect(),
        };
        let mut best = (open[0], f64::INFINITY);
        for at in open {
            let loss = validator.loss(&candidates[at].trial, with(at))?;
            best = if loss < best.1 { (at, loss) } else { best };
        }
        (mean, loss) = (with(best.0), best.1);
        match votes.iter_mut().find(|(at, _)| *at == best.0) {
            Some((_, count)) => *count += 1,
            None => votes.push((best.0, 1)),
        }
    }
    votes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let members = votes.into_iter().map(|(at, count)| (at, count as f64 / all_votes as f64));
    Ok(Weights { members: members.collect(), loss })
}

/// One model whose margins are the weighted mean of the members'. The weights add up to 1.
///
/// It has the rounds of the longest member, over which each of the others is spread evenly. So its
/// first rounds are an average too, of members that have all come equally far.
pub(super) fn merge(mut members: Vec<(Model, f64)>, seed: u64) -> Result<Model, Error> {
    if members.len() == 1 {
        return Ok(members.remove(0).0);
    }
    let mut parts = members[0].0.parts().clone();
    let rounds = members.iter().map(|(model, _)| model.rounds()).max().unwrap_or(0);
    parts.rounds = vec![Vec::new(); rounds];
    let is_shared =
        |setting: &_| members.iter().all(|own| own.0.parts().settings.contains(setting));
    parts.settings.retain(|setting| setting.0 != "seed" && is_shared(setting));
    parts.settings.extend((seed != 0).then(|| ("seed".to_owned(), seed.to_string())));
    for (model, weight) in members {
        let own = parts.adopt(model.into_parts());
        let count = own.len();
        for (round, mut trees) in own.into_iter().enumerate() {
            for tree in &mut trees {
                tree.values_mut().for_each(|value| *value *= weight as f32);
                let splits = tree.nodes.iter_mut().filter_map(|node| node.split.as_mut());
                splits.for_each(|split| split.gain *= weight as f32);
            }
            parts.rounds[round * rounds / count].append(&mut trees);
        }
    }
    Ok(Model::new(parts)?)
}
