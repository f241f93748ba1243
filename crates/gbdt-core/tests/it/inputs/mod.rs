//! What a data set or a task can be made of.
