//! Estimates of what a fit adds to the process's memory, in bytes. The device estimates its own part.

use boskage_tensor_core::Schema;

use crate::data::{Storage, most_bins};
use crate::device::{Device, DeviceBudget, Footprint, KnownBins, Workload};
use crate::model::{Node, Rule, Tree};
use crate::train::{Trainer, vector};
use crate::{Dataset, Features, Objective, objective};

/// For code that has not run yet, and for each thread's stack and small buffers.
const PROGRAM_BYTES: usize = 5 << 20;
const THREAD_BYTES: usize = 300 << 10;
/// For the batches of a pass, beside what the source says that it takes.
const PASS_BYTES: usize = 9 << 20;
/// For a feature's name, cuts and search tree, and its place in a batch and in a page being binned.
const FEATURE_BYTES: usize = 768;
/// For a bin's edge, in the cuts and in a search tree.
const BIN_BYTES: usize = 16;
/// For each distinct test of a model, in each thread that scores a block of rows.
const TEST_BYTES: usize = 64;
/// For a leaf's records in the tree loop.
const LEAF_BYTES: usize = 1024;
/// For a tree beside its nodes, with its round's place and metrics.
const TREE_BYTES: usize = 128;
/// For a watched row, in a metric that sorts the rows.
const SORTING_BYTES: usize = 16;
/// For a level and a feature in a model file, beside their names; and for a level in memory.
const SAVED_LEVEL_BYTES: usize = 3;
const SAVED_FEATURE_BYTES: usize = 40;
const LEVEL_BYTES: usize = 80;
const MARGIN_BYTES: usize = size_of::<f32>();

pub(super) const MIN_HISTOGRAM_BYTES: usize = 2 << 20;
/// Bounds stop growing here, so that a few of them can be added up.
pub(super) const UNBOUNDED: usize = usize::MAX >> 8;

/// What a fit needs.
pub(super) struct Needs {
    /// From start to end.
    base: usize,
    /// While the source is read.
    pass: usize,
    /// The loss's state, which exists before evaluation sets are binned.
    loss_state: usize,
    /// For evaluating and recording each round.
    round_state: usize,
    /// To score the evaluation sets with the finished model, and to save its schema.
    closing: usize,
    trees: TreeBounds,
    workload: Workload<'static>,
    pub(super) binned: BinnedNeeds,
}

/// The part of [`Needs`] that depends on the bins.
#[derive(Clone, Copy, Default)]
pub(super) struct BinnedNeeds {
    bins: usize,
    pub(super) device: Footprint,
}

struct TreeBounds {
    leaves: usize,
    /// Whether leaves can run out before depth does, so that any of them may be split later.
    are_leaves_limited: bool,
    /// The trees of one round.
    round_bytes: usize,
    /// Dropout keeps a copy of each.
    copies: usize,
}

impl Needs {
    /// The needs before the cuts are known. They assume no bins, and so are a lower bound.
    pub(super) fn new(trainer: &Trainer<'_>, rows: &Dataset<'_>, schema: &Schema) -> Self {
        let options = &trainer.options;
        let settings = &trainer.params.settings;
        let outputs = outputs(trainer, rows);
        let threads = rayon::current_num_threads();
        let watched = || trainer.watched.iter().map(|&(_, rows)| rows);
        let watched_rows: usize = watched().map(Dataset::rows).sum();
        let passes = watched().chain([rows]).map(|set| match &set.features {
            Storage::Streamed(set) => PASS_BYTES + set.pass_bytes(),
            _ => 0,
        });

        let (levels, level_text) = count_levels(schema);
        // Writing a model holds its names three times, as a checkpoint does to tell its fit.
        let saving =
            3 * (level_text + SAVED_LEVEL_BYTES * levels + SAVED_FEATURE_BYTES * schema.len());
        let recording = options.checkpoint.map_or(0, |_| saving);
        // A continued model is copied twice and laid out for scoring, and so are its names.
        let base_model = options.continuing.map_or(0, |model| {
            let trees: usize = model.trees().map(tree_bytes).sum();
            3 * trees + 2 * level_text + LEVEL_BYTES * levels + MARGIN_BYTES * outputs * rows.rows()
        });

        let trees =
            TreeBounds::new(trainer, schema, rows.rows() * options.collective.ranks(), outputs);
        // Of the last level that is searched, one sibling of each pair is built.
        let built_nodes = trees.leaves.div_ceil(4);
        let has_vectors = settings.has_vector_leaves(outputs);
        let vector_state =
            vector::bytes(settings, rows.rows(), watched_rows, outputs, trees.leaves);
        let workload = Workload {
            rows: rows.rows(),
            scored_rows: watched_rows,
            features: schema.len(),
            is_sparse: matches!(rows.features(), Features::Sparse(_)),
            outputs: if has_vectors { 1 } else { outputs },
            sampling: (settings.subsample < 1.0).then_some(settings.sampling_method),
            threads,
            built_nodes,
            kept_nodes: if trees.are_leaves_limited { trees.leaves } else { built_nodes },
            bins: KnownBins::AtMost(&[]),
        };
        let evaluated_row = MARGIN_BYTES * outputs + SORTING_BYTES;
        let mut needs = Self {
            base: PROGRAM_BYTES
                + THREAD_BYTES * threads
                + FEATURE_BYTES * schema.len()
                + base_model,
            pass: passes.max().unwrap_or(0),
            loss_state: rows.rows() * loss_bytes(trainer, outputs),
            round_state: watched_rows * evaluated_row + recording + vector_state,
            // Margins, predictions and the baseline's, and two orders of them.
            closing: watched_rows * (3 * MARGIN_BYTES * outputs + 2 * SORTING_BYTES) + saving,
            trees,
            workload,
            binned: BinnedNeeds::default(),
        };
        needs.binned = needs.with_bins(workload.bins, options.device);
        needs
    }

    pub(super) fn with_bins(&self, bins: KnownBins<'_>, device: &dyn Device) -> BinnedNeeds {
        let device = device.footprint(&Workload { bins, ..self.workload });
        BinnedNeeds { bins: bins.by_feature().sum(), device }
    }

    /// What every stage needs.
    fn base(&self) -> usize {
        self.base + BIN_BYTES * self.binned.bins
    }

    /// The least for finding cuts and for binning.
    pub(super) fn reading(&self) -> usize {
        self.base()
            + self.pass
            + self.loss_state
            + DeviceBudget::MIN_BINNING
            + self.binned.device.pages
    }

    /// The least for the rounds, less the trees.
    pub(super) fn training(&self) -> usize {
        // Deeper trees are seldom near their bound.
        const FULL_LEAVES: usize = 1 << 12;
        let Footprint { row_state, pages, min_step, .. } = self.binned.device;
        let device = row_state + pages + min_step + MIN_HISTOGRAM_BYTES;
        let growing = self.growing(self.trees.leaves.min(FULL_LEAVES));
        self.base() + self.loss_state + self.round_state + device + growing
    }

    /// What the rounds need beyond that, with `model` bytes of trees.
    pub(super) fn with_trees(&self, model: usize) -> usize {
        model * self.trees.copies
    }

    /// The most that trees can take in `rounds` rounds.
    pub(super) fn most_model(&self, rounds: usize) -> usize {
        self.trees.round_bytes.saturating_mul(rounds).min(UNBOUNDED)
    }

    /// The most that one tree takes while it grows.
    pub(super) fn most_growing(&self) -> usize {
        self.growing(self.trees.leaves)
    }

    /// For scoring and saving `model` bytes of trees, once the rounds are over.
    pub(super) fn closing(&self, model: usize) -> usize {
        // A model has no more distinct tests than bins, nor than a third of its bytes could hold.
        let tests = self.workload.threads * (TEST_BYTES * self.binned.bins).min(model / 3);
        self.base() + self.closing + self.pass + 2 * model + tests
    }

    fn growing(&self, leaves: usize) -> usize {
        leaves * (LEAF_BYTES + self.binned.device.leaf)
    }
}

/// How many levels the categorical features have, and the bytes of their text.
fn count_levels(schema: &Schema) -> (usize, usize) {
    let levels = schema.fields().iter().flat_map(|field| field.kind.levels().iter());
    levels.fold((0, 0), |(count, text), level| (count + 1, text + level.len()))
}

impl TreeBounds {
    fn new(trainer: &Trainer<'_>, schema: &Schema, rows: usize, outputs: usize) -> Self {
        let settings = &trainer.params.settings;
        let by_depth =
            if (1..32).contains(&settings.max_depth) { 1 << settings.max_depth } else { rows };
        let by_count = if settings.max_leaves > 0 { settings.max_leaves } else { rows };
        let leaves = rows.min(by_depth).min(by_count).max(1);
        let categorical = schema.fields().iter().filter(|field| field.kind.is_categorical());
        let words = categorical.map(|field| most_bins(&field.kind, 0).div_ceil(32)).max();
        // A split that sends unseen categories with the bulk may list all the others.
        let members =
            if settings.unseen_with_bulk { usize::MAX } else { settings.max_cat_threshold };
        let set = words.map_or(0, |words| set_bytes(words.min(members)));
        let tree = TREE_BYTES + leaves * (2 * size_of::<Node>() + set);
        let vectors = leaves * (2 * size_of::<Vec<f32>>() + MARGIN_BYTES * outputs);
        let for_all_outputs = if settings.has_vector_leaves(outputs) {
            tree + vectors
        } else {
            tree.saturating_mul(outputs)
        };
        Self {
            leaves,
            are_leaves_limited: leaves < by_depth,
            round_bytes: for_all_outputs.saturating_mul(settings.num_parallel_tree),
            copies: 1 + usize::from(settings.drops_trees()),
        }
    }
}

/// A set of categories is a vector of its words that are not zero, each with its place.
fn set_bytes(words: usize) -> usize {
    size_of::<Vec<[u32; 2]>>() + size_of::<[u32; 2]>() * words
}

pub(super) fn tree_bytes(tree: &Tree) -> usize {
    let sets = tree.splits().map(|split| match &split.rule {
        Rule::OneOf(set) => set_bytes(set.len().min(set.last().unwrap_or(0) as usize / 32 + 1)),
        _ => 0,
    });
    let vectors = tree.vectors.iter().map(|vector| size_of_val(vector) + size_of_val(&vector[..]));
    TREE_BYTES + size_of_val(&tree.nodes[..]) + vectors.sum::<usize>() + sets.sum::<usize>()
}

fn objective<'t>(trainer: &'t Trainer<'_>) -> Option<&'t Objective> {
    trainer.params.objective().or(trainer.options.continuing.map(|model| model.objective()))
}

fn outputs(trainer: &Trainer<'_>, rows: &Dataset<'_>) -> usize {
    let labels = rows.targets().labels();
    match (trainer.options.objective, objective(trainer)) {
        (Some(custom), None) => custom.outputs(labels.ncols()),
        (_, Some(Objective::Softmax { classes: 0 })) => {
            usize::from(labels.fold(0, |most, &label| most.max(label as u16))) + 1
        }
        (_, objective) => {
            objective.map_or(labels.ncols(), |known| objective::outputs(known, labels.ncols()))
        }
    }
}

/// What the loss keeps for each training row.
fn loss_bytes(trainer: &Trainer<'_>, outputs: usize) -> usize {
    let settings = &trainer.params.settings;
    let margins = MARGIN_BYTES * outputs;
    // A loss on the host takes a copy of the margins and gives a pair for each.
    let on_host = 3 * margins;
    match objective(trainer) {
        _ if trainer.options.objective.is_some() => on_host,
        Some(Objective::Softmax { .. }) => 8,
        Some(Objective::Cox) => on_host + 32,
        Some(Objective::Aft { .. } | Objective::Rank(_)) => on_host + 8,
        Some(Objective::AbsoluteError | Objective::Quantile { .. }) => 2 * margins + 32,
        _ if outputs > 1 && settings.scale_pos_weight != 1.0 => on_host + margins,
        _ if settings.scale_pos_weight != 1.0 => margins,
        _ => 0,
    }
}
