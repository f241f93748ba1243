//! XGBoost's objective block and `base_score`, both ways.

use super::damaged;
use super::document::{NamedObjective, NumberList};
use super::value::{Value, number_list, object, text};
use crate::formats::unsupported;
use crate::{AftDistribution, Objective, RankGain};
use crate::{Link, ModelError};

/// The block that XGBoost keeps settings in which change a loss but no prediction, with each one's
/// default. Training that continues the model needs them. `lambdarank_unbiased` is left out, since
/// XGBoost refuses it without the position biases, which a model does not keep.
fn loss_block(objective: &Objective) -> (&'static str, &'static [(&'static str, &'static str)]) {
    match objective {
        Objective::Poisson => ("poisson_regression_param", &[("max_delta_step", "0.7")]),
        Objective::Rank(_) => (
            "lambdarank_param",
            &[
                ("lambdarank_bias_norm", "1"),
                ("lambdarank_normalization", "1"),
                ("lambdarank_num_pair_per_sample", "4294967295"),
                ("lambdarank_pair_method", "topk"),
                ("lambdarank_score_normalization", "1"),
                ("ndcg_exp_gain", "1"),
            ],
        ),
        _ => ("reg_loss_param", &[("scale_pos_weight", "1")]),
    }
}

impl NamedObjective {
    fn setting(&self, name: &str) -> Option<&str> {
        self.blocks.values().find_map(|block| block.get(name)?.as_str())
    }
}

/// The settings of the loss that differ from their defaults.
pub(super) fn read_settings(
    named: &NamedObjective,
    objective: &Objective,
) -> Vec<(String, String)> {
    let changed = |&(name, default): &(&str, &str)| {
        let value = named.setting(name)?;
        let number = |text: &str| text.parse::<f32>().ok();
        let is_default =
            value == default || number(value).is_some_and(|v| Some(v) == number(default));
        (!is_default).then(|| (name.to_owned(), value.to_owned()))
    };
    loss_block(objective).1.iter().filter_map(changed).collect()
}

pub(super) fn read(named: &NamedObjective, outputs: usize) -> Result<Objective, ModelError> {
    let setting = |name| named.setting(name);
    let numbers = |name, default: &'static str| {
        let list = setting(name).unwrap_or(default).parse::<NumberList>().ok();
        let finite = list.map(|list| list.0).filter(|list| list.iter().all(|n| n.is_finite()));
        finite.ok_or_else(|| damaged(format!("{name} is not a number")))
    };
    Ok(match named.name.as_str() {
        "reg:squarederror" | "reg:linear" => Objective::SquaredError,
        "reg:squaredlogerror" => Objective::SquaredLogError,
        "reg:pseudohubererror" => Objective::PseudoHuber { slope: numbers("huber_slope", "1")?[0] },
        "reg:absoluteerror" => Objective::AbsoluteError,
        "reg:quantileerror" => {
            let alphas = numbers("quantile_alpha", "")?;
            Objective::Quantile { alphas }
        }
        "reg:expectileerror" if outputs == 1 => Objective::Custom,
        "reg:expectileerror" => return Err(unsupported("reg:expectileerror with several levels")),
        "binary:logistic" => Objective::Logistic,
        "reg:logistic" => Objective::LogisticRegression,
        "binary:logitraw" => Objective::LogitRaw,
        "binary:hinge" => Objective::Hinge,
        "multi:softprob" | "multi:softmax" => Objective::Softmax { classes: outputs },
        "count:poisson" => Objective::Poisson,
        "reg:gamma" => Objective::Gamma,
        "reg:tweedie" => {
            Objective::Tweedie { variance_power: numbers("tweedie_variance_power", "1.5")?[0] }
        }
        "survival:cox" => Objective::Cox,
        "survival:aft" => {
            let name = setting("aft_loss_distribution").unwrap_or("normal");
            let known = AftDistribution::NAMES.iter().find(|(known, _)| *known == name);
            let distribution =
                known.ok_or_else(|| unsupported(format!("the AFT distribution {name:?}")))?.1;
            Objective::Aft { distribution, scale: numbers("aft_loss_distribution_scale", "1")?[0] }
        }
        "rank:ndcg" => Objective::Rank(RankGain::Ndcg),
        "rank:map" => Objective::Rank(RankGain::Map),
        "rank:pairwise" => Objective::Rank(RankGain::Pairwise),
        name => return Err(unsupported(format!("XGBoost's objective {name:?}"))),
    })
}

pub(super) fn write(objective: &Objective, settings: &[(String, String)]) -> Value {
    let of_loss = || {
        let (block, defaults) = loss_block(objective);
        let entry = |&(name, default): &(&'static str, &str)| {
            let recorded = settings.iter().find(|(recorded, _)| recorded == name);
            (name, text(recorded.map_or(default, |(_, value)| value)))
        };
        Some((block, object(defaults.iter().map(entry))))
    };
    let one = |block, name, value| Some((block, object([(name, value)])));
    let block = match objective {
        Objective::SquaredError
        | Objective::Logistic
        | Objective::LogisticRegression
        | Objective::LogitRaw
        | Objective::Gamma
        | Objective::Poisson
        | Objective::Rank(_) => of_loss(),
        Objective::PseudoHuber { slope } => one("pseudo_huber_param", "huber_slope", text(slope)),
        Objective::Quantile { alphas } => {
            one("quantile_loss_param", "quantile_alpha", number_list(alphas))
        }
        Objective::Softmax { classes } => {
            one("softmax_multiclass_param", "num_class", text(classes))
        }
        Objective::Tweedie { variance_power } => {
            one("tweedie_regression_param", "tweedie_variance_power", text(variance_power))
        }
        Objective::Aft { distribution, scale } => {
            let known = AftDistribution::NAMES.iter().find(|(_, known)| known == distribution);
            let name = text(known.expect("every distribution is listed").0);
            let settings =
                [("aft_loss_distribution", name), ("aft_loss_distribution_scale", text(scale))];
            Some(("aft_loss_param", object(settings)))
        }
        Objective::SquaredLogError
        | Objective::AbsoluteError
        | Objective::Hinge
        | Objective::Cox => None,
        Objective::Custom => return write(&Objective::SquaredError, &[]),
    };
    object(block.into_iter().chain([("name", text(objective.name()))]))
}

/// The margin that XGBoost makes of a `base_score`, with its clamp and its `f32` rounding.
pub(super) fn intercept(link: Link, base_score: f32) -> f32 {
    let margin = match link {
        Link::Sigmoid => {
            let odds_against = 1.0 / base_score.clamp(1e-6, 1.0 - 1e-6) - 1.0;
            -Link::Exp.margin_of(odds_against.into())
        }
        _ => link.margin_of(base_score.into()),
    };
    margin as f32
}

/// The `base_score` that comes nearest to this intercept.
pub(super) fn base_score(link: Link, intercept: f32) -> f32 {
    let mut score = [intercept];
    link.apply(&mut score, 1);
    match link {
        Link::Sigmoid => score[0].clamp(1e-6, 1.0 - 1e-6),
        Link::Exp => score[0].clamp(f32::MIN_POSITIVE, f32::MAX),
        _ => intercept,
    }
}
