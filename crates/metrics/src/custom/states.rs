//! Named arrays with defaults and reductions.
//!
//! Invariant: a list is one-dimensional and every other state keeps its default's shape, so a
//! reduction always applies.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::mem::discriminant;
use std::ops::{Index, IndexMut};

use ndarray::{Array, Array1, ArrayD, ArrayView1, Axis, Dimension};
use serde::{Deserialize, Serialize};

use crate::error::mismatch_unless;
use crate::stored::require_consistent;
use crate::{Error, Reduction};

/// States' values by name.
pub type StateDict = BTreeMap<String, ArrayD<f64>>;

/// The states of a [`Custom`](crate::Custom) metric. Index them by name, which panics, as a map
/// does, on one that was never declared.
#[derive(Clone, Debug, Default)]
pub struct States {
    states: BTreeMap<String, State>,
    /// Until then the values are mere defaults, which take no part in a reduction.
    updated: bool,
}

#[derive(Clone, Debug)]
struct State {
    value: ArrayD<f64>,
    /// `None` for a list.
    default: Option<ArrayD<f64>>,
    reduction: Reduction,
    persistent: bool,
    /// The values of merged metrics. They wait here because a mean of means is not the mean.
    merged: Vec<ArrayD<f64>>,
    /// The value before the current update first borrowed it.
    backup: Option<ArrayD<f64>>,
}

impl States {
    /// Declares an array of fixed shape.
    ///
    /// The default is an array, not a bare number or a list:
    ///
    /// ```compile_fail,E0308
    /// boskage_metrics::States::default().add("x", 42.0, boskage_metrics::Reduction::Sum);
    /// ```
    /// ```compile_fail,E0308
    /// use boskage_metrics::{Reduction, States};
    /// States::default().add("x", vec![ndarray::arr0(0.0)], Reduction::Sum);
    /// ```
    ///
    /// # Errors
    /// When the name is taken.
    pub fn add(
        &mut self,
        name: &str,
        default: Array<f64, impl Dimension>,
        reduction: Reduction,
    ) -> Result<(), Error> {
        self.insert(name, State::new(Some(default.into_dyn()), reduction, true))
    }

    /// Declares a list, which starts empty and is concatenated when metrics merge.
    ///
    /// # Errors
    /// When the name is taken.
    pub fn add_list(&mut self, name: &str) -> Result<(), Error> {
        self.insert(name, State::new(None, Reduction::Cat, true))
    }

    /// Whether a state appears in the state dictionary, as it does by default.
    ///
    /// # Errors
    /// When there is no such state.
    pub fn set_persistent(&mut self, name: &str, persistent: bool) -> Result<(), Error> {
        let state = self.states.get_mut(name).ok_or_else(|| problem(name, "was never declared"))?;
        state.persistent = persistent;
        Ok(())
    }

    /// Appends to a list.
    ///
    /// # Errors
    /// When there is no such list.
    pub fn push(&mut self, name: &str, values: &[f64]) -> Result<(), Error> {
        let list = self.states.get_mut(name).filter(|state| state.is_list());
        let list = list.ok_or_else(|| problem(name, "is not a list"))?;
        let appended = list.value.append(Axis(0), ArrayView1::from(values).into_dyn());
        appended.map_err(|_| problem(name, "cannot grow"))
    }

    /// The reduction of a state.
    pub fn reduction(&self, name: &str) -> Option<Reduction> {
        self.states.get(name).map(|state| state.reduction)
    }

    fn insert(&mut self, name: &str, state: State) -> Result<(), Error> {
        if self.states.contains_key(name) {
            return Err(Error::DuplicateName { name: name.to_owned() });
        }
        self.states.insert(name.to_owned(), state);
        Ok(())
    }

    fn map(&self, each: impl Fn(&State) -> State) -> Self {
        let states = self.states.iter().map(|(name, state)| (name.clone(), each(state)));
        Self { states: states.collect(), updated: false }
    }

    pub(super) fn fresh(&self) -> Self {
        self.map(State::fresh)
    }

    pub(super) fn reduced(&self) -> Cow<'_, Self> {
        if self.states.values().all(|state| state.merged.is_empty()) {
            return Cow::Borrowed(self);
        }
        Cow::Owned(self.map(|state| {
            let copies: Vec<_> = state.copies(self.updated).map(|copy| copy.view()).collect();
            let value = state.reduction.apply(&copies).unwrap_or_else(|| state.value.clone());
            State { value, ..state.fresh() }
        }))
    }

    /// Runs an update, and undoes it if it fails. Lists are cut back, not copied.
    pub(super) fn transact(
        &mut self,
        update: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let lengths: Vec<usize> = self.states.values().map(|state| state.value.len()).collect();
        let result = update(self).and_then(|()| {
            self.states.iter().try_for_each(|(name, state)| state.check(name, &state.value))
        });
        for (state, length) in self.states.values_mut().zip(lengths) {
            let backup = state.backup.take();
            if result.is_err() {
                backup.into_iter().for_each(|value| state.value = value);
                if state.is_list() {
                    state.value =
                        Array1::from_iter(state.value.iter().take(length).copied()).into_dyn();
                }
            }
        }
        self.updated |= result.is_ok();
        result
    }

    pub(super) fn merge(&mut self, other: &Self) -> Result<(), Error> {
        let mut pairs = self.states.values().zip(other.states.values());
        mismatch_unless(
            self.states.keys().eq(other.states.keys()) && pairs.all(|(a, b)| a.fits(b)),
        )?;
        for (ours, theirs) in self.states.values_mut().zip(other.states.values()) {
            ours.merged.extend(theirs.copies(other.updated).cloned());
            if matches!(ours.reduction, Reduction::Sum | Reduction::Min | Reduction::Max) {
                let copies: Vec<_> = ours.merged.iter().map(|copy| copy.view()).collect();
                ours.merged = ours.reduction.apply(&copies).into_iter().collect();
            }
        }
        Ok(())
    }

    pub(super) fn to_dict(&self) -> StateDict {
        let persistent = self.states.iter().filter(|(_, state)| state.persistent);
        persistent.map(|(name, state)| (name.clone(), state.value.clone())).collect()
    }

    pub(super) fn load_dict(&mut self, mut dict: StateDict) -> Result<(), Error> {
        let is_persistent = |name: &String| self.states.get(name).is_some_and(|s| s.persistent);
        if let Some(stray) = dict.keys().find(|name| !is_persistent(name)) {
            return Err(problem(stray, "is not one of this metric's persistent states"));
        }
        for (name, state) in self.states.iter().filter(|(_, state)| state.persistent) {
            state.check(name, dict.get(name).ok_or_else(|| problem(name, "is missing"))?)?;
        }
        for (name, state) in &mut self.states {
            if let Some(value) = dict.remove(name) {
                *state = State { value, ..state.fresh() };
            }
        }
        self.updated = true;
        Ok(())
    }

    pub(super) fn save(&self) -> SavedStates {
        let bits = |copy: &ArrayD<f64>| copy.iter().map(|value| value.to_bits()).collect();
        let copies = |(name, state): (&String, &State)| {
            (name.clone(), state.copies(true).map(bits).collect())
        };
        SavedStates { updated: self.updated, bits: self.states.iter().map(copies).collect() }
    }

    pub(super) fn restore(&mut self, saved: SavedStates) -> Result<(), Error> {
        require_consistent(self.states.keys().eq(saved.bits.keys()))?;
        for ((name, state), copies) in self.states.iter_mut().zip(saved.bits.into_values()) {
            let mut copies = copies.into_iter().map(|bits| {
                let shape = state.default.as_ref().map_or(vec![bits.len()], |d| d.shape().to_vec());
                ArrayD::from_shape_vec(shape, bits.into_iter().map(f64::from_bits).collect()).ok()
            });
            let restored = copies.next().flatten().zip(copies.collect());
            (state.value, state.merged) = restored.ok_or_else(|| problem(name, WRONG_SHAPE))?;
        }
        self.updated = saved.updated;
        Ok(())
    }
}

/// Each state's own value and then the merged ones, as bits, because JSON has no NaN.
#[derive(Serialize, Deserialize)]
pub(super) struct SavedStates {
    updated: bool,
    bits: BTreeMap<String, Vec<Vec<u64>>>,
}

const WRONG_SHAPE: &str = "must keep the shape that it was declared with";

fn problem(name: &str, problem: &'static str) -> Error {
    Error::State { name: name.to_owned(), problem }
}

impl State {
    fn new(default: Option<ArrayD<f64>>, reduction: Reduction, persistent: bool) -> Self {
        let value = default.clone().unwrap_or_else(|| ArrayD::zeros(vec![0]));
        Self { value, default, reduction, persistent, merged: Vec::new(), backup: None }
    }

    fn fresh(&self) -> Self {
        Self::new(self.default.clone(), self.reduction, self.persistent)
    }

    fn is_list(&self) -> bool {
        self.default.is_none()
    }

    fn shape(&self) -> Option<&[usize]> {
        self.default.as_ref().map(ArrayD::shape)
    }

    fn fits(&self, other: &Self) -> bool {
        self.shape() == other.shape()
            && discriminant(&self.reduction) == discriminant(&other.reduction)
    }

    fn check(&self, name: &str, value: &ArrayD<f64>) -> Result<(), Error> {
        let fits = self.shape().map_or(value.ndim() == 1, |shape| shape == value.shape());
        if fits { Ok(()) } else { Err(problem(name, WRONG_SHAPE)) }
    }

    fn copies(&self, with_own: bool) -> impl Iterator<Item = &ArrayD<f64>> {
        with_own.then_some(&self.value).into_iter().chain(&self.merged)
    }
}

impl Index<&str> for States {
    type Output = ArrayD<f64>;

    fn index(&self, name: &str) -> &ArrayD<f64> {
        &self.states.get(name).unwrap_or_else(|| panic!("no state {name:?} was declared")).value
    }
}

impl IndexMut<&str> for States {
    fn index_mut(&mut self, name: &str) -> &mut ArrayD<f64> {
        let state =
            self.states.get_mut(name).unwrap_or_else(|| panic!("no state {name:?} was declared"));
        state.backup.get_or_insert_with(|| state.value.clone());
        &mut state.value
    }
}
