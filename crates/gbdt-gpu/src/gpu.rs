//! Choosing and opening a card.

use std::fmt;
use std::sync::Arc;

use boskage_gbdt_core::device::{self, Cuts, Device, DeviceBudget, Feed};
use boskage_gbdt_core::{Features, GpuRequest};

use crate::driver::{Card, Driver, Usage};
use crate::error::{GpuError, Result};
use crate::matrix::Matrix;

/// The interface through which a card is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// NVIDIA's own.
    #[cfg(feature = "cuda")]
    Cuda,
    /// Any maker's, and software drivers.
    #[cfg(feature = "vulkan")]
    Vulkan,
}

impl Api {
    /// Those that this build has, the fastest first.
    pub const ALL: &[Self] = &[
        #[cfg(feature = "cuda")]
        Self::Cuda,
        #[cfg(feature = "vulkan")]
        Self::Vulkan,
    ];

    /// A way to open each of its cards, or why there is none.
    fn cards(self) -> Result<Vec<Opener>, String> {
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => {
                let opener =
                    |ordinal| Box::new(move || crate::driver::cuda::open(ordinal)) as Opener;
                Ok((0..crate::driver::cuda::count()?).map(opener).collect())
            }
            #[cfg(feature = "vulkan")]
            Self::Vulkan => {
                let opener = |adapter| Box::new(|| crate::driver::vulkan::open(adapter)) as Opener;
                Ok(crate::driver::vulkan::adapters()?.into_iter().map(opener).collect())
            }
        }
    }
}

type Opener = Box<dyn FnOnce() -> Result<Box<dyn Driver>>>;

impl fmt::Display for Api {
    fn fmt(&self, #[allow(unused_variables)] f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            #[cfg(feature = "cuda")]
            Self::Cuda => f.write_str("CUDA"),
            #[cfg(feature = "vulkan")]
            Self::Vulkan => f.write_str("Vulkan"),
        }
    }
}

/// An open card: a [`Device`] for `Trainer::device`, and a scorer of models.
///
/// Opening takes a good part of a second, so keep it. Threads may share it.
pub struct Gpu {
    pub(crate) card: Arc<Card>,
    api: Api,
    notes: Vec<String>,
}

impl Gpu {
    /// Opens the first card.
    ///
    /// # Errors
    /// When there is no usable card, or it gets a test problem wrong.
    pub fn new() -> Result<Self> {
        Self::open(GpuRequest { ordinal: 0, fail_on_invalid: true })
    }

    /// Opens the card that `Params::gpu` asks for, through the first [`Api`] that has any card.
    ///
    /// # Errors
    /// As [`Gpu::new`], and when the ordinal is past the last card and may not wrap round.
    pub fn open(request: GpuRequest) -> Result<Self> {
        Self::open_through(Api::ALL, request)
    }

    /// [`Gpu::open`] through the first of `apis` that has any card.
    ///
    /// # Errors
    /// As [`Gpu::open`].
    pub fn open_through(apis: &[Api], request: GpuRequest) -> Result<Self> {
        let mut reasons = Vec::new();
        for &api in apis {
            match api.cards() {
                Ok(cards) => return Self::choose(api, cards, request),
                Err(reason) => reasons.push(format!("{api}: {reason}")),
            }
        }
        if reasons.is_empty() {
            reasons.push("neither CUDA nor Vulkan was built in or chosen".into());
        }
        Err(GpuError::NoGpu { reasons: reasons.join("; ") })
    }

    fn choose(api: Api, mut cards: Vec<Opener>, request: GpuRequest) -> Result<Self> {
        let (ordinal, count, mut notes) = (request.ordinal, cards.len(), Vec::new());
        if ordinal >= count {
            let missing = GpuError::NoSuchGpu { ordinal, count };
            if request.fail_on_invalid {
                return Err(missing);
            }
            notes.push(format!("{missing}; using GPU {}", ordinal % count));
        }
        let card = Card::new(cards.swap_remove(ordinal % count)()?);
        if card.traits().software {
            let name = &card.traits().name;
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
        self.card.set_memory_limit(bytes);
        self
    }

    /// The card's name.
    pub fn name(&self) -> &str {
        &self.card.traits().name
    }

    /// How it is driven.
    pub fn api(&self) -> Api {
        self.api
    }

    /// What the user should be told: that the ordinal wrapped round, or that the card is software.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Starts or stops timing each kernel. Waiting for each one slows the work down.
    pub fn set_profiling(&self, on: bool) {
        self.card.set_profiling(on);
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
        room: Option<&DeviceBudget>,
    ) -> boskage_gbdt_core::Result<Box<dyn device::Matrix>> {
        Ok(Box::new(Matrix::from_feed(&self.card, feed, cuts, room)?))
    }
}
