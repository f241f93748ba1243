//! Training parameters: a builder in, a checked value out.

mod feature;
mod foreign;
mod objective;
mod ours;
mod record;
mod relations;
mod settings;
mod text;
mod values;

use boskage_metrics::NamedMetric;

use crate::{Objective, Result};
pub use feature::FeatureRef;
pub(crate) use objective::{MAX_CLASSES, complete_metric, default_metric};
pub(crate) use record::INHERITED;
pub(crate) use settings::Settings;
pub use text::ParamInfo;
use values::{DeviceName, TreeMethod};
pub use values::{
    DropSampling, DropScaling, GpuApi, GrowPolicy, Monotone, MultiStrategy, PairMethod, Sampling,
};

/// Checked training parameters. They compare, serialise and can be [read by name](Self::get).
///
/// ```
/// use boskage_gbdt_core::{GrowPolicy, Objective, Params};
///
/// let params = Params::builder()
///     .objective(Objective::Logistic)
///     .grow_policy(GrowPolicy::LossGuide)
///     .max_leaves(63)
///     .set("eta", "0.05")? // or by XGBoost's name, as text
///     .build()?;
/// # Ok::<(), boskage_gbdt_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Params {
    pub(crate) settings: Settings,
}

/// Collects [`Params`]; nothing is checked against its range before [`build`](Self::build).
#[derive(Clone, Debug)]
#[must_use]
pub struct ParamsBuilder {
    settings: Settings,
}

/// The graphics card that parameters ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GpuRequest {
    /// Its number, from 0.
    pub ordinal: usize,
    /// Whether a number past the last card is an error. Otherwise it wraps round.
    pub fail_on_invalid: bool,
    /// The interface to drive it through. `None` is the fastest that works.
    pub api: Option<GpuApi>,
}

/// Our defaults, with nothing given.
impl Default for Params {
    fn default() -> Self {
        Self::builder().build().expect("the default parameters are valid")
    }
}

impl Params {
    /// Starts from Boskage's defaults. A [`Task`](crate::task::Task) that chooses the rounds also
    /// chooses the rate and the size of trees, unless they are set.
    pub fn builder() -> ParamsBuilder {
        ParamsBuilder { settings: Settings { are_ours: true, ..Settings::xgboost() } }
    }

    /// Starts from XGBoost's defaults.
    pub fn xgboost() -> ParamsBuilder {
        ParamsBuilder { settings: Settings::xgboost() }
    }

    /// A builder that holds these parameters.
    pub fn to_builder(&self) -> ParamsBuilder {
        ParamsBuilder { settings: self.settings.clone() }
    }

    /// The objective, if one was set. Without one, training minimises squared error.
    pub fn objective(&self) -> Option<&Objective> {
        self.settings.objective.as_ref()
    }

    /// The metrics that evaluation reports under `objective`: those set, or else its default.
    pub fn metrics(&self, objective: &Objective) -> Vec<NamedMetric> {
        self.settings.metrics(objective)
    }

    /// The seed of every random draw.
    pub fn seed(&self) -> u64 {
        self.settings.seed
    }

    /// How much a program should say: 0 is silent, 1 the default. The library prints nothing.
    pub fn verbosity(&self) -> u8 {
        self.settings.verbosity
    }

    /// The number of worker threads.
    pub fn threads(&self) -> usize {
        self.thread_limit().unwrap_or_else(rayon::current_num_threads)
    }

    /// The number of worker threads, if `threads` or one of its aliases asks for a number.
    pub fn thread_limit(&self) -> Option<usize> {
        usize::try_from(self.settings.threads).ok().filter(|&threads| threads > 0)
    }

    /// The card that `device`, `tree_method` or `gpu_id` asks for.
    pub fn gpu(&self) -> Option<GpuRequest> {
        let settings = &self.settings;
        let gpu_id = usize::try_from(settings.gpu_id).ok();
        let ordinal = match settings.device {
            Some(DeviceName::Cpu) => return None,
            Some(DeviceName::Gpu(ordinal) | DeviceName::Vulkan(ordinal)) => {
                ordinal.or(gpu_id).unwrap_or(0)
            }
            None => gpu_id.or((settings.tree_method == TreeMethod::GpuHist).then_some(0))?,
        };
        let api = match settings.device {
            Some(DeviceName::Vulkan(_)) => Some(GpuApi::Vulkan),
            _ => settings.gpu_api,
        };
        Some(GpuRequest { ordinal, fail_on_invalid: settings.fail_on_invalid_gpu_id, api })
    }
}

impl ParamsBuilder {
    /// Checks every value against its range and the others.
    ///
    /// # Errors
    /// Names the first value that is out of range, or that would change nothing.
    pub fn build(mut self) -> Result<Params> {
        if self.settings.are_ours {
            self.settings.fill_in_ours();
        }
        self.settings.check()?;
        self.settings.refuse_unused()?;
        if let Some(objective) = &self.settings.objective {
            self.settings.objective = Some(self.settings.applied_to(objective)?);
        }
        Ok(Params { settings: self.settings })
    }
}
