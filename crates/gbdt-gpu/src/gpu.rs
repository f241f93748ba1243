//! Choosing and opening a card.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use boskage_gbdt_core::device::{self, Cuts, Device, DeviceBudget, Feed, Footprint, Sum, Workload};
use boskage_gbdt_core::{Features, GpuApi, GpuRequest};

use crate::driver::{Card, Driver, STAGING, Usage};
use crate::error::{GpuError, Result};
use crate::matrix::{Matrix, STATE_BYTES};

type Opener = Box<dyn FnOnce() -> Result<Box<dyn Driver>>>;

/// An interface, and a way to open each of its cards or the reason why it has none.
type Offer = (GpuApi, Result<Vec<Opener>, String>);

fn cards(api: GpuApi) -> Result<Vec<Opener>, String> {
    match api {
        #[cfg(feature = "cuda")]
        GpuApi::Cuda => {
            let opener = |ordinal| Box::new(move || crate::driver::cuda::open(ordinal)) as Opener;
            Ok((0..crate::driver::cuda::count()?).map(opener).collect())
        }
        #[cfg(feature = "vulkan")]
        GpuApi::Vulkan => {
            let opener = |adapter| Box::new(|| crate::driver::vulkan::open(adapter)) as Opener;
            Ok(crate::driver::vulkan::adapters()?.into_iter().map(opener).collect())
        }
        _ => Err("not in this build".into()),
    }
}

/// An open card: a [`Device`] for `Trainer::device`, and a scorer of models.
///
/// Opening takes a good part of a second, so keep it. Threads may share it.
pub struct Gpu {
    pub(crate) card: Arc<Card>,
    api: GpuApi,
    notes: Vec<String>,
}

impl Gpu {
    /// Opens the first card.
    ///
    /// # Errors
    /// When there is no usable card, or it gets a test problem wrong.
    pub fn new() -> Result<Self> {
        Self::open(GpuRequest { fail_on_invalid: true, ..GpuRequest::default() })
    }

    /// Opens the card that `Params::gpu` asks for, through CUDA if it can, and else Vulkan.
    ///
    /// # Errors
    /// As [`Gpu::new`], and when the ordinal is past the last card and may not wrap round.
    pub fn open(request: GpuRequest) -> Result<Self> {
        Self::open_for_rank(request, 0)
    }

    /// [`Gpu::open`] for one of the ranks on a machine, which take its cards in turn from the one
    /// that `request` names. `local_rank` counts the ranks of this machine alone.
    ///
    /// # Errors
    /// As [`Gpu::open`].
    pub fn open_for_rank(request: GpuRequest, local_rank: usize) -> Result<Self> {
        let apis = request.api.map_or(vec![GpuApi::Cuda, GpuApi::Vulkan], |asked| vec![asked]);
        Self::first_usable(apis.into_iter().map(|api| (api, cards(api))), request, local_rank)
    }

    fn first_usable(
        apis: impl Iterator<Item = Offer>,
        request: GpuRequest,
        local_rank: usize,
    ) -> Result<Self> {
        let mut reasons = Vec::new();
        let mut lacking_compiler = None;
        for (api, cards) in apis {
            match cards.map(|cards| Self::choose(api, cards, request, local_rank)) {
                Ok(Ok(mut gpu)) => {
                    let note = |error| format!("using {api}, which is slower than CUDA: {error}");
                    gpu.notes.extend(lacking_compiler.map(note));
                    return Ok(gpu);
                }
                Ok(Err(error @ (GpuError::NoCompiler | GpuError::UnsupportedCard { .. }))) => {
                    lacking_compiler = Some(error);
                }
                Ok(Err(error)) => return Err(error),
                Err(reason) => reasons.push(format!("{api}: {reason}")),
            }
        }
        Err(lacking_compiler.unwrap_or(GpuError::NoGpu { reasons: reasons.join("; ") }))
    }

    fn choose(
        api: GpuApi,
        mut cards: Vec<Opener>,
        request: GpuRequest,
        local_rank: usize,
    ) -> Result<Self> {
        let ordinal = request.ordinal;
        let count = cards.len();
        let mut notes = Vec::new();
        if ordinal >= count {
            let missing = GpuError::NoSuchGpu { ordinal, count };
            if request.fail_on_invalid {
                return Err(missing);
            }
            notes.push(format!("{missing}; using GPU {}", ordinal % count));
        }
        let open = cards.swap_remove((ordinal % count + local_rank) % count);
        let card = Card::new(open()?);
        if card.specs().software {
            let name = &card.specs().name;
            notes.push(format!(
                "{name} is software, not a GPU, and is far slower than the CPU device"
            ));
        }
        let gpu = Self { card, api, notes };
        crate::check::known_answers(&gpu, gpu.name())?;
        Ok(gpu)
    }

    /// Holds no more than this much card memory. Bins that do not fit pass through in pages.
    #[must_use]
    pub fn memory_limit(self, bytes: usize) -> Self {
        self.card.memory_limit.store(bytes, Relaxed);
        self
    }

    /// The card's name.
    pub fn name(&self) -> &str {
        &self.card.specs().name
    }

    /// How it is driven.
    pub fn api(&self) -> GpuApi {
        self.api
    }

    /// What the user should be told: that the ordinal wrapped round, that CUDA could not be used,
    /// or that the card is software.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Starts or stops timing each kernel. Waiting for each one slows the work down.
    pub fn set_profiling(&self, on: bool) {
        self.card.profiling.store(on, Relaxed);
    }

    /// What was used since the card was opened or this was last called.
    pub fn take_usage(&self) -> Usage {
        self.card.take_usage()
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gpu").field("name", &self.name()).field("api", &self.api).finish()
    }
}

impl Device for Gpu {
    fn is_gpu(&self) -> bool {
        true
    }

    fn footprint(&self, workload: &Workload<'_>) -> Footprint {
        // A step's table and its answers, for each leaf.
        const LEAF_BYTES: usize = 512;
        // The histograms of two siblings and their copy, on their way between ranks.
        const REDUCED_HISTOGRAMS: usize = 3;

        // Opening the card made the learner's staging areas. Evaluation needs its own.
        let staging = if workload.scored_rows > 0 { 2 * STAGING } else { 0 };
        let on_card = (workload.rows + workload.scored_rows)
            * (STATE_BYTES + size_of::<f32>() * workload.outputs);
        let bins: usize = workload.bins.by_feature().sum();
        Footprint {
            row_state: staging + if self.card.specs().software { on_card } else { 0 },
            leaf: LEAF_BYTES,
            min_step: REDUCED_HISTOGRAMS * size_of::<Sum>() * bins,
            ..Footprint::default()
        }
    }

    fn bin(
        &self,
        features: Features<'_>,
        cuts: &Arc<Cuts>,
    ) -> boskage_gbdt_core::Result<Box<dyn device::Matrix>> {
        Ok(Box::new(Matrix::new(&self.card, features, cuts)?))
    }

    fn bin_feed(
        &self,
        feed: &mut Feed<'_>,
        cuts: &Arc<Cuts>,
        budget: Option<&DeviceBudget>,
    ) -> boskage_gbdt_core::Result<Box<dyn device::Matrix>> {
        Ok(Box::new(Matrix::from_feed(&self.card, feed, cuts, budget)?))
    }
}

#[cfg(all(test, feature = "cuda", feature = "vulkan"))]
mod tests {
    use super::*;

    const ANY: GpuRequest = GpuRequest { ordinal: 0, fail_on_invalid: false, api: None };

    fn without_nvrtc() -> Offer {
        (GpuApi::Cuda, Ok(vec![Box::new(|| Err(GpuError::NoCompiler))]))
    }

    #[test]
    #[ignore = "needs a Vulkan card or lavapipe"]
    fn a_missing_nvrtc_falls_back_to_vulkan_with_a_note() {
        let apis = [without_nvrtc(), (GpuApi::Vulkan, cards(GpuApi::Vulkan))];
        let gpu = Gpu::first_usable(apis.into_iter(), ANY, 0).unwrap();
        assert_eq!(gpu.api(), GpuApi::Vulkan);
        assert!(gpu.notes().iter().any(|note| note.contains("cannot load NVRTC")));
    }

    #[test]
    fn with_no_way_to_reach_a_card_opening_is_an_error() {
        let apis = [(GpuApi::Vulkan, Err("no loader".into()))];
        assert!(matches!(Gpu::first_usable(apis.into_iter(), ANY, 0), Err(GpuError::NoGpu { .. })));
    }

    #[test]
    fn with_no_vulkan_either_the_error_is_about_nvrtc() {
        let apis = [without_nvrtc(), (GpuApi::Vulkan, Err("no loader".into()))];
        assert!(matches!(Gpu::first_usable(apis.into_iter(), ANY, 0), Err(GpuError::NoCompiler)));
    }

    #[test]
    fn the_ranks_of_a_machine_take_its_cards_in_turn() {
        let card_of = |ordinal, local_rank| {
            let card =
                |at: usize| Box::new(move || Err(GpuError::Driver(at.to_string()))) as Opener;
            let request = GpuRequest { ordinal, ..ANY };
            match Gpu::choose(GpuApi::Cuda, (0..3).map(card).collect(), request, local_rank) {
                Err(GpuError::Driver(card)) => card,
                other => panic!("{other:?}"),
            }
        };
        assert_eq!([0, 1, 2, 3].map(|rank| card_of(0, rank)), ["0", "1", "2", "0"]);
        assert_eq!([0, 1].map(|rank| card_of(1, rank)), ["1", "2"]);
    }
}
