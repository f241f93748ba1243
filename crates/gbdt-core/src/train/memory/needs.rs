//! Estimates of what a fit adds to the process's memory. All are bytes.

use boskage_tensor_core::{Kind, Schema};

use crate::data::{Held, most_bins};
use crate::device::Cuts;
use crate::model::{Node, Rule, Tree};
use crate::train::Trainer;
use crate::{Dataset, Features, Objective, Sampling, objective};

/// For code that has not run yet, and for each thread's stack and small buffers.
const PROGRAM_BYTES: usize = 5 << 20;
const THREAD_BYTES: usize = 300 << 10;
/// For the batches of a pass, beside what the source says that it takes.
const PASS_BYTES: usize = 9 << 20;
/// For a feature's name, cuts and search tree, and its place in a batch and in a page being binned.
const FEATURE_BYTES: usize = 768;
/// The least with which samples and pages are not absurdly small.
pub(super) const LEAST_BINNING_BYTES: usize = 12 << 20;
pub(super) const LEAST_HISTOGRAM_BYTES: usize = 2 << 20;

/// What a fit needs, whatever its cuts.
pub(super) struct Needs {
    /// From start to end.
    base: usize,
    /// While the source is read.
    pub(super) pass: usize,
    /// The rows' state on the device, and that which exists before evaluation sets are binned.
    state: usize,
    pub(super) early_state: usize,
    /// To score the evaluation sets with the finished model, and to save its schema.
    closing: usize,
    rows: usize,
    columns: usize,
    is_sparse: bool,
    threads: usize,
    trees: Trees,
    pub(super) cells: Cells,
}

/// Bounds on the trees.
struct Trees {
    leaves: usize,
    /// The most nodes whose histograms are built in one step, and kept after it.
    built: usize,
    kept: usize,
    /// The trees of one round.
    round_bytes: usize,
    /// Dropout keeps a copy of each.
    copies: usize,
}

/// The size of a histogram.
#[derive(Clone, Copy, Default)]
pub(super) struct Cells {
    all: usize,
    /// Those of the feature with the most.
    most: usize,
    /// The values of a row that are not their feature's commonest.
    uncommon: f32,
}

impl Cells {
    pub(super) fn of(cuts: &Cuts) -> Self {
        let uncommon = cuts.features.iter().map(|cuts| 1.0 - cuts.common_share).sum();
        Self::of_bins(cuts.features.iter().map(|cuts| cuts.bins()), uncommon)
    }

    /// A bound on those of any cuts.
    pub(super) fn at_most(schema: &Schema, max_bin: usize) -> Self {
        let bins = schema.fields().iter().map(|field| most_bins(&field.kind, max_bin) + 1);
        Self::of_bins(bins, schema.len() as f32)
    }

    fn of_bins(bins: impl Iterator<Item = usize> + Clone, uncommon: f32) -> Self {
        let cells = bins.filter(|&bins| bins > 1).map(|bins| bins.next_multiple_of(16));
        Self { all: cells.clone().sum(), most: cells.max().unwrap_or(0), uncommon }
    }

    /// A cell's sums, on their way between threads and ranks.
    pub(super) fn step_bytes(self) -> usize {
        48 * self.all
    }
}

impl Needs {
    pub(super) fn new(trainer: &Trainer<'_>, rows: &Dataset<'_>, schema: &Schema) -> Self {
        let (outputs, threads) = (outputs(trainer, rows), rayon::current_num_threads());
        let watched = || trainer.watched.iter().map(|&(_, rows)| rows);
        let watched_rows: usize = watched().map(Dataset::rows).sum();
        let passes = watched().chain([rows]).map(|set| match &set.features {
            Held::Streamed(set) => PASS_BYTES + set.pass_bytes(),
            _ => 0,
        });

        let names = schema.fields().iter().filter_map(|field| match &field.kind {
            Kind::Category(levels) => Some(levels.iter()),
            _ => None,
        });
        let (levels, text) =
            names.flatten().fold((0, 0), |(n, sum), name| (n + 1, sum + name.len()));
        // Writing a model holds its names three times, as a checkpoint does to tell its fit.
        let saving = 3 * (text + 3 * levels + 40 * schema.len());
        let recording = trainer.options.checkpoint.map_or(0, |_| saving);
        // A continued model is copied twice and laid out for scoring, and so are its names.
        let earlier = trainer.options.continuing.map_or(0, |model| {
            3 * model.trees().map(tree_bytes).sum::<usize>()
                + 2 * text
                + 80 * levels
                + 4 * outputs * rows.rows()
        });

        // Margins, their copy for the metrics, the routing, and what an area sorts.
        let evaluation = watched_rows * (8 * outputs + 5 + 16);
        let early_state = rows.rows() * loss_bytes(trainer, outputs);
        Self {
            base: PROGRAM_BYTES + THREAD_BYTES * threads + FEATURE_BYTES * schema.len() + earlier,
            pass: passes.max().unwrap_or(0),
            state: rows.rows() * device_bytes(trainer, outputs)
                + early_state
                + evaluation
                + recording,
            early_state,
            closing: watched_rows * (12 * outputs + 32) + saving,
            rows: rows.rows() + watched_rows,
            columns: schema.len(),
            is_sparse: matches!(rows.features(), Features::Sparse(_)),
            threads,
            trees: Trees::new(
                trainer,
                schema,
                rows.rows() * trainer.options.collective.ranks(),
                outputs,
            ),
            cells: Cells::default(),
        }
    }

    /// What every stage needs.
    pub(super) fn base(&self) -> usize {
        self.base + 16 * self.cells.all
    }

    /// The least for finding cuts and for binning.
    pub(super) fn reading(&self) -> usize {
        self.base() + self.pass + self.early_state + LEAST_BINNING_BYTES + self.pages_bytes()
    }

    /// The least for the rounds, less the trees.
    pub(super) fn training(&self) -> usize {
        // Deeper trees are seldom near their bound.
        const FULL_LEAVES: usize = 1 << 12;
        let growing = self.growing(self.trees.leaves.min(FULL_LEAVES));
        self.base()
            + self.state
            + self.pages_bytes()
            + growing
            + self.least_step()
            + LEAST_HISTOGRAM_BYTES
    }

    /// What the rounds need beyond that, with `model` bytes of trees.
    pub(super) fn with_trees(&self, model: usize) -> usize {
        model * self.trees.copies
    }

    /// The most that trees can take in `rounds` rounds.
    pub(super) fn most_model(&self, rounds: usize) -> usize {
        self.trees.round_bytes.saturating_mul(rounds).min(usize::MAX >> 8)
    }

    /// The most that one tree takes while it grows.
    pub(super) fn most_growing(&self) -> usize {
        self.growing(self.trees.leaves)
    }

    /// For scoring and saving `model` bytes of trees, once the rounds are over.
    pub(super) fn closing(&self, model: usize) -> usize {
        // Each thread answers the model's distinct questions for a block of rows.
        let answers = self.threads * (64 * self.cells.all).min(model / 3);
        self.base() + self.closing + self.pass + 2 * model + answers
    }

    pub(super) fn least_step(&self) -> usize {
        (6 << 20) + self.cells.step_bytes()
    }

    /// What more a step can use, so that each thread reads a page once for all its nodes.
    pub(super) fn useful_step(&self) -> usize {
        let Cells { all, most, .. } = self.cells;
        let block =
            if self.is_sparse { all } else { all.min((16 * most).clamp(9000, 1 << 15).max(most)) };
        (self.threads * ((1 << 20) + 32 * block * self.trees.built.min(1 << 12))).min(340 << 20)
    }

    pub(super) fn useful_histograms(&self) -> usize {
        (16 * self.cells.all * self.trees.kept.min(1 << 16)).min(512 << 20)
    }

    fn pages(&self) -> usize {
        let row_bytes =
            if self.is_sparse { 20 * self.cells.uncommon as usize } else { 4 * self.columns };
        let page_bytes = (self.state.max(LEAST_BINNING_BYTES) / 4).min(14 << 20);
        (self.rows >> 15).max(self.rows * row_bytes / page_bytes) + 2
    }

    /// Each page has small buffers, and the places of its blocks.
    fn pages_bytes(&self) -> usize {
        self.pages() * ((14 << 10) + if self.is_sparse { 0 } else { 2 * self.columns })
    }

    /// Each node has a record, a task for each block, and a span in each page.
    fn growing(&self, leaves: usize) -> usize {
        let blocks = if self.is_sparse { 1 } else { self.columns.div_ceil(32) };
        leaves * (1024 + 64 * blocks + 80 * self.pages())
    }
}

impl Trees {
    fn new(trainer: &Trainer<'_>, schema: &Schema, rows: usize, outputs: usize) -> Self {
        let settings = &trainer.params.settings;
        let by_depth =
            if (1..32).contains(&settings.max_depth) { 1 << settings.max_depth } else { rows };
        let by_count = if settings.max_leaves > 0 { settings.max_leaves } else { rows };
        let leaves = rows.min(by_depth).min(by_count).max(1);
        let categorical = schema.fields().iter().filter(|field| field.kind.is_categorical());
        let words = categorical.map(|field| most_bins(&field.kind, 0).div_ceil(32)).max();
        let set = words.map_or(0, |words| set_bytes(words.min(settings.max_cat_threshold)));
        let tree = TREE_BYTES + leaves * (2 * size_of::<Node>() + set);
        Self {
            leaves,
            built: leaves.div_ceil(4),
            kept: if leaves < by_depth { leaves } else { leaves.div_ceil(4) },
            round_bytes: tree.saturating_mul(outputs * settings.num_parallel_tree),
            copies: 1 + usize::from(settings.drops_trees()),
        }
    }
}

/// What a tree takes beside its nodes, with its round's place and metrics.
const TREE_BYTES: usize = 128;

fn set_bytes(words: usize) -> usize {
    24 + 8 * words
}

pub(super) fn tree_bytes(tree: &Tree) -> usize {
    let sets = tree.splits().map(|split| match &split.rule {
        Rule::OneOf(set) => set_bytes(set.len().min(set.last().unwrap_or(0) as usize / 32 + 1)),
        _ => 0,
    });
    TREE_BYTES + size_of_val(&tree.nodes[..]) + sets.sum::<usize>()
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

/// What the device keeps for each training row.
fn device_bytes(trainer: &Trainer<'_>, outputs: usize) -> usize {
    // A pair, its integer units, and the row's place in its page.
    const ROUTING: usize = 8 + 8 + 5;
    let settings = &trainer.params.settings;
    let sampling = match settings.sampling_method {
        _ if settings.subsample >= 1.0 => 0,
        Sampling::Uniform => 1,
        _ => 9,
    };
    ROUTING + 4 * outputs + sampling
}

/// What the loss keeps for each training row.
fn loss_bytes(trainer: &Trainer<'_>, outputs: usize) -> usize {
    let (settings, margins) = (&trainer.params.settings, 4 * outputs);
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
