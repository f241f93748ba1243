//! Trained models: what users hold, score, explain and store.
