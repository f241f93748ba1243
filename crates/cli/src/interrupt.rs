//! Ctrl-C and `kill`, which must leave no unfinished output behind.

use signal_hook::consts::{SIGINT, SIGTERM};

pub fn discard_outputs_on_signal() -> std::io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let watch = move || {
        for signal in signals.forever() {
            boskage_tensor_io::discard_unfinished(|| {
                crate::output::say("\ninterrupted");
                // Dying of the signal tells a calling script to stop too.
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            });
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}
