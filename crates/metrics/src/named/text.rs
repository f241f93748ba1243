//! Parsing and printing the names of metrics.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::input::Width;
use crate::{AftDistribution, Average, Error, NamedMetric};

const AVERAGES: [(&str, Average); 3] =
    [("_micro", Average::Micro), ("_macro", Average::Macro), ("_weighted", Average::Weighted)];

/// Other libraries' names, beside ours.
const ALIASES: [(&str, &str); 10] = [
    ("roc_auc", "auc"),
    ("log_loss", "logloss"),
    ("binary_logloss", "logloss"),
    ("multi_logloss", "mlogloss"),
    ("binary_error", "error"),
    ("multi_error", "merror"),
    ("pinball", "quantile"),
    ("calibration_error", "ece"),
    ("jaccard", "iou"),
    ("dice", "f1"),
];

/// Unknown names are cut to this length, because the edit distance of long texts is slow.
const LONGEST_NAME: usize = 64;

/// Each name with its default settings.
fn table() -> [(&'static str, NamedMetric); 46] {
    use NamedMetric::*;
    [
        ("rmse", Rmse),
        ("mse", Mse),
        ("rmsle", Rmsle),
        ("mae", Mae),
        ("mape", Mape),
        ("mphe", Mphe { slope: None }),
        ("quantile", Quantile { alphas: Vec::new() }),
        ("r2", R2),
        ("explained_variance", ExplainedVariance),
        ("pearson", Pearson),
        ("spearman", Spearman),
        ("gini", Gini),
        ("actual_over_expected", ActualOverExpected),
        ("poisson-nloglik", PoissonNll),
        ("gamma-nloglik", GammaNll),
        ("tweedie-nloglik", TweedieNll { power: None }),
        ("poisson-deviance", PoissonDeviance),
        ("gamma-deviance", GammaDeviance),
        ("tweedie-deviance", TweedieDeviance { power: None }),
        ("logloss", LogLoss),
        ("mlogloss", MultiLogLoss),
        ("brier", Brier),
        ("ece", CalibrationError { bins: 15 }),
        ("error", Error { threshold: 0.5 }),
        ("merror", MultiError),
        ("accuracy", Accuracy { threshold: 0.5 }),
        ("top_k_accuracy", TopKAccuracy { k: 2 }),
        ("balanced_accuracy", BalancedAccuracy),
        ("precision", Precision { average: None }),
        ("recall", Recall { average: None }),
        ("f1", FBeta { beta: 1.0, average: None }),
        ("iou", Iou { average: None }),
        ("mcc", Mcc),
        ("kappa", Kappa),
        ("auc", Auc),
        ("aucpr", AucPr),
        ("average_precision", AveragePrecision),
        ("ams", Ams { fraction: 0.0 }),
        ("ndcg", Ndcg { k: None, minus: false }),
        ("ndcg_linear", NdcgLinear { k: None }),
        ("map", Map { k: None, minus: false }),
        ("pre", PrecisionAt { k: None }),
        ("mrr", Mrr { k: None }),
        ("cox-nloglik", CoxNll),
        ("aft-nloglik", AftNll { noise: None }),
        ("interval-regression-accuracy", IntervalAccuracy),
    ]
}

impl NamedMetric {
    /// Every name, without settings.
    pub fn names() -> impl Iterator<Item = &'static str> {
        table().into_iter().map(|(name, _)| name)
    }

    /// The name that XGBoost's logs give it: without the settings that it takes from an objective.
    pub fn label(&self) -> String {
        match self {
            Self::Mphe { .. } | Self::Quantile { .. } | Self::AftNll { .. } => {
                self.entry().0.into()
            }
            _ => self.to_string(),
        }
    }

    fn entry(&self) -> (&'static str, Self) {
        let kind = std::mem::discriminant(self);
        let entry = table().into_iter().find(|(_, other)| std::mem::discriminant(other) == kind);
        entry.expect("every variant is in the table")
    }

    /// The metric of a bare name. Hyphens and underscores are alike.
    fn find(name: &str) -> Option<Self> {
        let name = name.replace('-', "_");
        let ending =
            AVERAGES.iter().find_map(|&(end, how)| Some((name.strip_suffix(end)?, Some(how))));
        let (stem, averaged) = ending.unwrap_or((&name, None));
        let stem = ALIASES.iter().find(|(alias, _)| *alias == stem).map_or(stem, |(_, ours)| ours);
        let listed = table().into_iter().find(|(name, _)| name.replace('-', "_") == stem);
        let with_beta =
            || Some(Self::FBeta { beta: stem.strip_prefix('f')?.parse().ok()?, average: None });
        let mut metric = listed.map(|(_, metric)| metric).or_else(with_beta)?;
        match &mut metric {
            Self::Precision { average }
            | Self::Recall { average }
            | Self::FBeta { average, .. }
            | Self::Iou { average } => *average = averaged,
            _ if averaged.is_some() => return None,
            _ => {}
        }
        Some(metric)
    }

    /// Takes what follows `@`, or returns an example of what should.
    fn set(&mut self, text: &str) -> Result<(), &'static str> {
        fn read<T: FromStr>(text: &str, example: &'static str) -> Result<T, &'static str> {
            text.parse().map_err(|_| example)
        }
        match self {
            Self::Mphe { slope } => *slope = Some(read(text, "mphe@2")?),
            Self::Quantile { alphas } => {
                let each = text.split(':').map(|alpha| read(alpha, "quantile@0.1:0.9"));
                *alphas = each.collect::<Result<_, _>>()?;
            }
            Self::TweedieNll { power } | Self::TweedieDeviance { power } => {
                *power = Some(read(text, "tweedie-nloglik@1.5")?);
            }
            Self::CalibrationError { bins } => *bins = read(text, "ece@10")?,
            Self::Error { threshold } | Self::Accuracy { threshold } => {
                *threshold = read(text, "error@0.7")?;
            }
            Self::TopKAccuracy { k } => *k = read(text, "top_k_accuracy@5")?,
            Self::Ams { fraction } => *fraction = read(text, "ams@0.15")?,
            Self::Ndcg { k, .. }
            | Self::NdcgLinear { k }
            | Self::Map { k, .. }
            | Self::PrecisionAt { k }
            | Self::Mrr { k } => *k = Some(read(text, "ndcg@10")?),
            Self::AftNll { noise } => {
                let example = "aft-nloglik@logistic:1.2, with normal, logistic or extreme";
                let (name, scale) = text.split_once(':').unwrap_or((text, "1"));
                let known = AftDistribution::NAMES
                    .iter()
                    .find(|(known, _)| *known == name)
                    .ok_or(example)?;
                *noise = Some((known.1, read(scale, example)?));
            }
            _ => return Err(self.entry().0),
        }
        Ok(())
    }

    /// What follows `@`, if it is not the default.
    fn setting(&self) -> Option<String> {
        match self {
            Self::Ams { fraction } => Some(fraction.to_string()),
            _ if *self == self.entry().1 => None,
            Self::Mphe { slope: number }
            | Self::TweedieNll { power: number }
            | Self::TweedieDeviance { power: number } => number.map(|number| number.to_string()),
            Self::Quantile { alphas } => {
                Some(alphas.iter().map(f32::to_string).collect::<Vec<_>>().join(":"))
            }
            Self::CalibrationError { bins: count } | Self::TopKAccuracy { k: count } => {
                Some(count.to_string())
            }
            Self::Error { threshold } | Self::Accuracy { threshold } => Some(threshold.to_string()),
            Self::Ndcg { k, .. }
            | Self::NdcgLinear { k }
            | Self::Map { k, .. }
            | Self::PrecisionAt { k }
            | Self::Mrr { k } => k.map(|k| k.to_string()),
            Self::AftNll { noise: Some((distribution, scale)) } => {
                let known = AftDistribution::NAMES.iter().find(|(_, known)| known == distribution);
                known.map(|(name, _)| format!("{name}:{scale}"))
            }
            _ => None,
        }
    }
}

fn unknown(name: &str) -> Error {
    let name: String = name.chars().take(LONGEST_NAME).collect();
    let endings = AVERAGES.iter().map(|(ending, _)| ending);
    let averaged = ["precision", "recall", "f1", "iou"]
        .into_iter()
        .flat_map(|stem| endings.clone().map(move |ending| format!("{stem}{ending}")));
    let known = NamedMetric::names().chain(ALIASES.map(|(alias, _)| alias)).map(String::from);
    let distance = |known: String| (strsim::damerau_levenshtein(&name, &known), known);
    let advice = match known.chain(averaged).map(distance).min_by_key(|(edits, _)| *edits) {
        Some((edits, nearest)) if edits <= name.len().div_ceil(3) => {
            format!("did you mean {nearest:?}?")
        }
        _ => format!("the metrics are {}", NamedMetric::names().collect::<Vec<_>>().join(", ")),
    };
    Error::UnknownMetric { name, advice }
}

impl FromStr for NamedMetric {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_lowercase();
        let bare = lower.strip_suffix('-');
        let spelt = bare.unwrap_or(&lower);
        let (name, setting) = spelt.split_once('@').map_or((spelt, None), |(n, s)| (n, Some(s)));
        let mut metric = Self::find(name).ok_or_else(|| unknown(name))?;
        let misspelt = |example| Error::BadArgument { text: text.to_owned(), example };
        setting.map_or(Ok(()), |setting| metric.set(setting)).map_err(misspelt)?;
        match &mut metric {
            Self::Ndcg { minus, .. } | Self::Map { minus, .. } => *minus = bare.is_some(),
            _ if bare.is_some() => return Err(misspelt(metric.entry().0)),
            _ => {}
        }
        // Settings out of range are refused now, not after a round of training.
        metric.resolve(Width::SINGLE, true).map(|_| metric)
    }
}

impl Display for NamedMetric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::FBeta { beta, .. } => format!("f{beta}"),
            _ => self.entry().0.to_owned(),
        };
        let setting = self.setting().map(|setting| format!("@{setting}")).unwrap_or_default();
        let ending = match *self {
            Self::Precision { average }
            | Self::Recall { average }
            | Self::FBeta { average, .. }
            | Self::Iou { average } => {
                AVERAGES.iter().find(|(_, how)| Some(*how) == average).map_or("", |(end, _)| end)
            }
            Self::Ndcg { minus: true, .. } | Self::Map { minus: true, .. } => "-",
            _ => "",
        };
        f.pad(&format!("{name}{setting}{ending}"))
    }
}

impl From<NamedMetric> for String {
    fn from(metric: NamedMetric) -> Self {
        metric.to_string()
    }
}

impl TryFrom<String> for NamedMetric {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
