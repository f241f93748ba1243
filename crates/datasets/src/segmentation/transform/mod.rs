//! The steps of a pipeline, under mmsegmentation's names.
//!
//! A step that moves pixels draws once and moves the image and the mask together. Each step has
//! its own stream of draws, chosen by its place in the pipeline.

mod crop;
mod flip;
mod format;
mod jitter;
mod load;
mod mmseg1;
mod resample;
mod resize;
mod rotate;

use std::any::Any;
use std::fmt;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::{crop::RandomCrop, load::LoadAnnotations, resize::Resize};
use super::Sample;
pub use super::planes::Direction;
use crate::dataset::config::{Args, Types, parse, require, split_type};
use crate::dataset::{Error, Key, Result};

/// One step of a pipeline.
pub trait Transform: Any + Send + Sync {
    /// Changes `sample`, taking any randomness from `key` and from nothing else.
    ///
    /// # Errors
    /// When the sample does not suit the step. A loader adds the file's name.
    fn apply(&self, sample: &mut Sample, key: Key) -> Result<()>;
}

/// Steps that run in order.
#[derive(Debug)]
pub struct Pipeline {
    steps: Vec<Step>,
}

struct Step {
    name: String,
    transform: Box<dyn Transform>,
}

impl Step {
    fn as_type<T: Transform>(&self) -> Option<&T> {
        (&*self.transform as &dyn Any).downcast_ref()
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Pipeline {
    pub(super) fn reduces_zero_label(&self) -> bool {
        let mut loads = self.steps.iter().filter_map(Step::as_type::<LoadAnnotations>);
        loads.any(|load| load.reduce_zero_label)
    }

    /// The same steps, for an image that is in memory already.
    pub(super) fn without_loading(mut self) -> Self {
        self.steps.retain(|step| step.as_type::<load::LoadImageFromFile>().is_none());
        self
    }
}

impl Transform for Pipeline {
    fn apply(&self, sample: &mut Sample, key: Key) -> Result<()> {
        let mut steps = self.steps.iter().zip((0..).map(|place| key.child(place))).peekable();
        while let Some((step, key)) = steps.next() {
            // A crop throws most of a resized image away, so only its window is computed.
            let outcome = if let Some(resize) = step.as_type::<Resize>()
                && let Some(&(next, crop_key)) = steps.peek()
                && let Some(crop) = next.as_type::<RandomCrop>()
            {
                steps.next();
                resize.draw(sample, key).and_then(|to| crop.apply_resized(sample, to, crop_key))
            } else {
                step.transform.apply(sample, key)
            };
            outcome.map_err(|error| match error {
                Error::Other(cause) => Error::other(format!("{}: {cause}", step.name)),
                error => error,
            })?;
        }
        Ok(())
    }
}

type Build = Box<dyn Fn(Args) -> Result<Box<dyn Transform>> + Send + Sync>;

enum Entry {
    MultiScaleFlipAug,
    Registered(Build),
}

/// The steps that a pipeline's config may name. The default has the built-in ones.
#[derive(Debug)]
pub struct Transforms {
    types: Types<Entry>,
}

impl Default for Transforms {
    fn default() -> Self {
        let mut all = Self { types: Types::new() };
        let added = [
            all.register("LoadImageFromFile", load::LoadImageFromFile::checked),
            all.register("LoadAnnotations", Ok::<LoadAnnotations, _>),
            all.register("Resize", resize::ResizeKeys::build),
            all.register("RandomResize", resize::RandomResize::build),
            all.register("RandomChoiceResize", resize::RandomChoiceResize::build),
            all.register("ResizeShortestEdge", resize::ResizeShortestEdge::build),
            all.register("CenterCrop", crop::CenterCrop::checked),
            all.register("RandomCrop", RandomCrop::checked),
            all.register("RandomFlip", flip::RandomFlip::checked),
            all.register("RandomRotate", rotate::RandomRotate::checked),
            all.register("PhotoMetricDistortion", jitter::PhotoMetricDistortion::checked),
            all.register("Normalize", format::Normalize::checked),
            all.register("Pad", format::Pad::checked),
            all.register("DefaultFormatBundle", Ok::<format::Format, _>),
            all.register("ImageToTensor", Ok::<format::Format, _>),
            all.register("PackSegInputs", Ok::<format::Format, _>),
            all.register("SegDataPreProcessor", format::PreprocessorKeys::build),
            all.register("Collect", format::Collect::checked),
            all.types.insert("MultiScaleFlipAug", Entry::MultiScaleFlipAug),
        ];
        added.into_iter().collect::<Result<()>>().expect("the built-in names differ");
        all
    }
}

impl Transforms {
    /// Adds a step. A config's other keys fill `C`, which `build` turns into the step; pass
    /// `Ok::<MyStep, _>` when the step is its own settings.
    ///
    /// # Errors
    /// When the name is taken.
    pub fn register<C: DeserializeOwned, T: Transform>(
        &mut self,
        name: &str,
        build: impl Fn(C) -> Result<T> + Send + Sync + 'static,
    ) -> Result<()> {
        let build: Build = Box::new(move |args| Ok(Box::new(build(parse(args)?)?)));
        self.types.insert(name, Entry::Registered(build))
    }

    /// Builds a pipeline from a JSON list of steps.
    ///
    /// # Errors
    /// When a type or key is unknown, or a value is wrong.
    pub fn build(&self, configs: &Value) -> Result<Pipeline> {
        let not_a_list = || Error::config("", "expected a list of steps");
        let configs = configs.as_array().ok_or_else(not_a_list)?;
        let is_mmseg1 = configs.iter().any(mmseg1::is_marker);
        let context = if is_mmseg1 { Context::Mmseg1 } else { Context::Mmseg0 };
        let mut steps = Vec::new();
        self.add_all(configs, context, &mut steps)?;
        for step in &mut steps {
            let transform: &mut dyn Any = &mut *step.transform;
            if let Some(load) = transform.downcast_mut::<LoadAnnotations>() {
                load.may_follow_resize = is_mmseg1;
            }
        }
        Ok(Pipeline { steps })
    }

    fn add_all(&self, configs: &[Value], context: Context<'_>, to: &mut Vec<Step>) -> Result<()> {
        configs.iter().enumerate().try_for_each(|(place, config)| {
            self.add(config, context, to).map_err(|error| error.within(&format!("[{place}]")))
        })
    }

    fn add(&self, config: &Value, context: Context<'_>, to: &mut Vec<Step>) -> Result<()> {
        let (name, mut args) = split_type(config, &Args::new())?;
        match (name.as_str(), context) {
            ("RandomFlip", Context::Within(_)) => return Ok(()),
            ("Resize", Context::Within(view)) => args.extend(view.resize_args()),
            (name, Context::Mmseg1) => mmseg1::translate(name, &mut args),
            _ => {}
        }
        match self.types.get(&name)? {
            Entry::Registered(build) => to.push(Step { transform: build(args)?, name }),
            Entry::MultiScaleFlipAug => {
                let view = parse::<MultiScaleFlipAug>(args)?.checked()?;
                let added = self.add_all(&view.transforms, Context::Within(&view), to);
                added.map_err(|error| error.within("transforms"))?;
            }
        }
        Ok(())
    }
}

/// What decides the meaning of a step, beside its own keys.
#[derive(Clone, Copy)]
enum Context<'a> {
    Mmseg0,
    Mmseg1,
    Within(&'a MultiScaleFlipAug),
}

/// `MultiScaleFlipAug` as most test pipelines use it: one scale, for the `Resize` inside, and no
/// flip.
#[derive(Deserialize)]
struct MultiScaleFlipAug {
    transforms: Vec<Value>,
    img_scale: Option<Value>,
    img_ratios: Option<OneOrMany<f64>>,
    #[serde(default)]
    flip: bool,
    #[serde(rename = "flip_direction")]
    _flip_direction: Option<Value>,
}

impl MultiScaleFlipAug {
    fn checked(self) -> Result<Self> {
        let scales = self.img_scale.iter().flat_map(Value::as_array).flatten();
        let ratios = self.img_ratios.as_ref().map_or(1, |ratios| ratios.as_slice().len());
        let one_view = !self.flip && ratios == 1 && scales.filter(|s| s.is_array()).count() <= 1;
        require(one_view, "", "only one scale without flip is supported; use a loader for each")?;
        Ok(self)
    }

    fn resize_args(&self) -> Args {
        let ratio = self.img_ratios.as_ref().map_or(1.0, |ratios| ratios.as_slice()[0]);
        let scale = ("img_scale".to_owned(), self.img_scale.clone().unwrap_or_default());
        Args::from_iter([scale, ("ratio_range".to_owned(), vec![ratio; 2].into())])
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected one value of the right form, or a list of them")]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> OneOrMany<T> {
    fn as_slice(&self) -> &[T] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

/// Two numbers, or one for both.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected one number of the right kind, or two")]
enum Pair<T> {
    Same(T),
    Each([T; 2]),
}

impl<T: Copy> Pair<T> {
    fn both(&self) -> [T; 2] {
        match *self {
            Self::Same(value) => [value; 2],
            Self::Each(values) => values,
        }
    }
}

fn require_probability(prob: f64) -> Result<()> {
    require((0.0..=1.0).contains(&prob), "prob", "must be between 0 and 1")
}

fn require_range(key: &str, [low, high]: [f64; 2]) -> Result<()> {
    require(0.0 <= low && low <= high, key, "must be [low, high] with 0 <= low <= high")
}

/// Uniform between the two ends.
fn between(key: Key, counter: u64, [low, high]: [f64; 2]) -> f64 {
    low + key.unit(counter) * (high - low)
}

/// Serde's default for a switch that starts on.
fn on() -> bool {
    true
}
