//! Checks that a device trains as the growth loop expects.
