//! Ctrl-C, `kill` and a closed terminal, which must leave no unfinished output behind.

use std::ffi::c_int;

use signal_hook::consts::signal::*;

/// The signals that users, shells and batch schedulers end a program with.
const ENDING: [c_int; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU];

pub fn discard_outputs_on_signal() -> std::io::Result<()> {
    // A job under `nohup`, or in a script's background, is meant to outlive what it ignores.
    let heeded = ENDING.into_iter().filter(|&signal| !is_ignored(signal));
    // Caught, the signal for a file past `ulimit -f` leaves the write to fail as on a full disk.
    let mut signals = signal_hook::iterator::Signals::new(heeded.chain([SIGXFSZ]))?;
    let watch = move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            boskage_tensor_io::discard_unfinished(|| {
                crate::output::say("\ninterrupted");
                // Dying of the signal tells a calling script to stop too.
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            });
        }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
