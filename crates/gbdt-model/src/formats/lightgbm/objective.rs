//! LightGBM's objective line, such as `binary sigmoid:2`.

use super::{damaged, parameter};
use crate::formats::unsupported;
use crate::{Link, ModelError};
use crate::{Objective, RankGain};

/// The nearest objective of ours, which chooses default metrics, and LightGBM's exact link.
pub(super) fn read(
    line: Option<&str>,
    outputs: usize,
    tail: &str,
) -> Result<(Objective, Link), ModelError> {
    let words: Vec<&str> = line.unwrap_or("custom").split(' ').collect();
    let number = |text: Option<&str>, default: f32| {
        let number = text.map_or(Some(default), |text| text.parse().ok());
        number
            .filter(|n| n.is_finite())
            .ok_or_else(|| damaged("an objective setting is not a number"))
    };
    let setting = |name, default| number(parameter(tail, name), default);
    let scale = number(words.iter().find_map(|word| word.strip_prefix("sigmoid:")), 1.0)?;
    let sigmoid = if scale == 1.0 { Link::Sigmoid } else { Link::ScaledSigmoid(scale) };
    let objective = match words[0] {
        "binary" => return Ok((Objective::Logistic, sigmoid)),
        "multiclassova" => return Ok((Objective::Softmax { classes: outputs }, sigmoid)),
        "cross_entropy_lambda" => return Ok((Objective::Custom, Link::Softplus)),
        "regression" => Objective::SquaredError,
        "regression_l1" | "mape" => Objective::AbsoluteError,
        "huber" => Objective::PseudoHuber { slope: setting("alpha", 0.9)? },
        "fair" => Objective::PseudoHuber { slope: setting("fair_c", 1.0)? },
        "quantile" => Objective::Quantile { alphas: vec![setting("alpha", 0.9)?] },
        "poisson" => Objective::Poisson,
        "gamma" => Objective::Gamma,
        "tweedie" => Objective::Tweedie { variance_power: setting("tweedie_variance_power", 1.5)? },
        "multiclass" => Objective::Softmax { classes: outputs },
        "cross_entropy" => Objective::LogisticRegression,
        "lambdarank" | "rank_xendcg" => Objective::Rank(RankGain::Ndcg),
        "custom" => Objective::Custom,
        name => return Err(unsupported(format!("LightGBM's objective {name:?}"))),
    };
    let link = if words.contains(&"sqrt") { Link::SignedSquare } else { objective.link() };
    Ok((objective, link))
}
