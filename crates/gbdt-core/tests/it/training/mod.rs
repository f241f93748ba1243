mod bad_input;
mod behaviour;

mod checkpoint_formats;
mod checkpoints;
mod devices;
mod leaves_and_features;
mod naive;
mod objectives;
mod params;
mod scales;
mod sessions;
mod shaping;
mod streaming;
mod unseen;
mod vector_leaves;
mod vectors;
mod xgboost;
