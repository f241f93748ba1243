//! Data sets from JSON configs, by the name in their `type` key.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::config::{Args, Types, parse, split_type};
use super::fan_out::fan_out;
use super::{ConcatDataset, Dataset, Error, RepeatDataset, Result, SharedDataset};

type Build<T> = Box<dyn Fn(Args) -> Result<SharedDataset<T>> + Send + Sync>;

enum Entry<T> {
    Concat,
    Repeat,
    Preset { base: String, args: Args },
    Registered(Build<T>),
}

/// The data set types that a config may name, all yielding samples of type `T`.
///
/// `ConcatDataset` and `RepeatDataset` are always known.
#[derive(Debug)]
pub struct Registry<T> {
    types: Types<Entry<T>>,
}

impl<T: 'static> Default for Registry<T> {
    fn default() -> Self {
        let mut types = Types::new();
        for (name, entry) in [("ConcatDataset", Entry::Concat), ("RepeatDataset", Entry::Repeat)] {
            types.insert(name, entry).expect("the built-in names differ");
        }
        Self { types }
    }
}

impl<T: 'static> Registry<T> {
    /// Adds a type. A config's other keys fill `C`, which `build` turns into the data set; pass
    /// `Ok::<MyType, _>` when the data set is its own settings.
    ///
    /// # Errors
    /// When the name is taken.
    pub fn register<C: DeserializeOwned, D: Dataset<Item = T>>(
        &mut self,
        name: &str,
        build: impl Fn(C) -> Result<D> + Send + Sync + 'static,
    ) -> Result<()> {
        let build: Build<T> = Box::new(move |args| Ok(Arc::new(build(parse(args)?)?)));
        self.types.insert(name, Entry::Registered(build))
    }

    /// Adds a type that is a known one with some keys filled in: `config` names that type and
    /// gives the keys, which a user's config can still override.
    ///
    /// # Errors
    /// When the name is taken, or `config` names no known type.
    pub fn register_preset(&mut self, name: &str, config: &Value) -> Result<()> {
        let (base, args) = split_type(config, &Args::new())?;
        self.types.get(&base)?;
        self.types.insert(name, Entry::Preset { base, args })
    }

    /// Builds the data set that `config` describes. No sample is opened.
    ///
    /// A list of configs is concatenated, and so is a config whose `img_dir` or `split` is a list.
    ///
    /// # Errors
    /// When a type or key is unknown, a value is wrong, or a listing cannot be read.
    pub fn build(&self, config: &Value) -> Result<SharedDataset<T>> {
        self.build_any(config, &Args::new())
    }

    /// [`build`](Self::build), with an object of `defaults` for keys that a config leaves out.
    /// They reach through concatenations and repeats to the data sets inside.
    ///
    /// # Errors
    /// As for [`build`](Self::build).
    pub fn build_with(&self, config: &Value, defaults: &Value) -> Result<SharedDataset<T>> {
        let not_an_object = || Error::config("", "the default arguments must be a JSON object");
        self.build_any(config, defaults.as_object().ok_or_else(not_an_object)?)
    }

    fn build_any(&self, config: &Value, defaults: &Args) -> Result<SharedDataset<T>> {
        if let Value::Array(configs) = config {
            return self.concatenate(configs, defaults);
        }
        let default_type = defaults.get_key_value("type").map(|(k, v)| (k.clone(), v.clone()));
        let (name, own) = split_type(config, &default_type.into_iter().collect())?;
        self.build_type(&name, own, defaults)
    }

    fn build_type(&self, name: &str, own: Args, defaults: &Args) -> Result<SharedDataset<T>> {
        match self.types.get(name)? {
            Entry::Concat => {
                let Concat { datasets, .. } = parse(own)?;
                self.concatenate(&datasets, defaults).map_err(|error| error.within("datasets"))
            }
            Entry::Repeat => {
                let Repeat { dataset, times } = parse(own)?;
                let inner = self.build_any(&dataset, defaults).map_err(|e| e.within("dataset"))?;
                Ok(Arc::new(RepeatDataset::new(inner, times)?))
            }
            Entry::Preset { base, args } => {
                let defaults = args.clone().into_iter().chain(defaults.clone()).collect();
                self.build_type(base, own, &defaults)
            }
            Entry::Registered(build) => {
                let mut args: Args = defaults.clone().into_iter().chain(own).collect();
                args.remove("type");
                let Some(members) = fan_out(&args)? else { return build(args) };
                let members = members.into_iter().map(build).collect::<Result<_>>()?;
                Ok(Arc::new(ConcatDataset::new(members)?))
            }
        }
    }

    fn concatenate(&self, configs: &[Value], defaults: &Args) -> Result<SharedDataset<T>> {
        let members = configs.iter().enumerate().map(|(position, config)| {
            self.build_any(config, defaults).map_err(|e| e.within(&format!("[{position}]")))
        });
        Ok(Arc::new(ConcatDataset::new(members.collect::<Result<_>>()?)?))
    }
}

#[derive(Deserialize)]
struct Concat {
    datasets: Vec<Value>,
    /// Tells mmsegmentation how to score; it has no bearing on loading.
    #[serde(default, rename = "separate_eval")]
    _separate_eval: bool,
    /// The metainfo keys in which mmengine lets members differ. Here the first member's are used.
    #[serde(default, rename = "ignore_keys")]
    _ignore_keys: Value,
}

#[derive(Deserialize)]
struct Repeat {
    dataset: Value,
    times: usize,
}
